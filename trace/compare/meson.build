# SPDX-License-Identifier: MIT
trace_sources += files(
  'compare.c',
  'conditions.c',
  'labels.c',
  'measure.c',
  'pair.c',
  'position.c',
  'sets.c',
)
