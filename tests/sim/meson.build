# SPDX-License-Identifier: MIT
subdir('gpu')
