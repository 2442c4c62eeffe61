# SPDX-License-Identifier: MIT
trace_sources += files(
  'block.c',
  'count.c',
  'parallel.c',
  'reader.c',
  'scan.c',
  'vector.c',
)
