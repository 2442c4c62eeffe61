# SPDX-License-Identifier: MIT
trace_sources += files(
  'block.c',
  'count.c',
  'filter.c',
  'reader.c',
  'scan.c',
  'vector.c',
  'vector_table.c',
)
