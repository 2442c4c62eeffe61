# SPDX-License-Identifier: MIT
trace_sources += files(
  'annotate.c',
  'arena.c',
  'fit.c',
  'launches.c',
  'markers.c',
  'pack.c',
  'raw.c',
  'shaders.c',
)
