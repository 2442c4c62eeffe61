# SPDX-License-Identifier: MIT
trace_sources += files(
  'bundle.c',
  'compare.c',
  'conditions.c',
  'labels.c',
  'measure.c',
  'pair.c',
  'position.c',
)
