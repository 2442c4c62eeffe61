# SPDX-License-Identifier: MIT
trace_sources += files(
  'filter.c',
  'group.c',
)
