# SPDX-License-Identifier: MIT
trace_sources += files(
  'compare.c',
  'conditions.c',
  'labels.c',
  'measure.c',
  'pair.c',
  'passes.c',
  'position.c',
  'sets.c',
  'totals.c',
)
