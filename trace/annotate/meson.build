# SPDX-License-Identifier: MIT
trace_sources += files(
  'annotate.c',
  'arena.c',
  'fit.c',
  'index_map.c',
  'launches.c',
  'markers.c',
  'pack.c',
  'raw.c',
  'shaders.c',
)
