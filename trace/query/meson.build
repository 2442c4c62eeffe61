# SPDX-License-Identifier: MIT
trace_sources += files(
  'activity.c',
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
