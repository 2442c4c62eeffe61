# SPDX-License-Identifier: MIT
trace_sources += files(
  'block.c',
  'count.c',
  'filter.c',
  'reader.c',
  'scan.c',
  'vector.c',
  'vector_avx2.c',
  'vector_avx512.c',
  'vector_table.c',
)
