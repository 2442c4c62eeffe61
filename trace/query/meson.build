# SPDX-License-Identifier: MIT
trace_sources += files(
  'activity.c',
  'cost.c',
  'counters.c',
  'figures.c',
  'filter.c',
  'frames.c',
  'group.c',
  'hitch.c',
  'jobs.c',
  'marks.c',
  'names.c',
  'occupancy.c',
  'outliers.c',
  'reasons.c',
  'summary.c',
  'timeline.c',
)
