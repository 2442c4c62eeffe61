# SPDX-License-Identifier: MIT
trace_sources += files(
  'launch.c',
  'marker.c',
  'targets.c',
  'token.c',
  'token_format.c',
)
