# SPDX-License-Identifier: MIT
trace_sources += files(
  'block.c',
  'lanes.c',
  'parallel.c',
  'scan.c',
  'sweep.c',
)
