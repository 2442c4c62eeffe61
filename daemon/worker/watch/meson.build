# SPDX-License-Identifier: MIT
daemon_sources += files('armed.c', 'hold.c', 'lookout.c', 'renewal.c', 'watch.c')
