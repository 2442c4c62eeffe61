# SPDX-License-Identifier: MIT
trace_sources += files(
  'activity.c',
  'cost.c',
  'counters.c',
  'figures.c',
  'filter.c',
  'group.c',
  'jobs.c',
  'names.c',
  'occupancy.c',
  'reasons.c',
  'summary.c',
  'timeline.c',
)
