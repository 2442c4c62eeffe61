# SPDX-License-Identifier: MIT
trace_sources += files(
  'profile.c',
  'stitch.c',
  'tally.c',
  'timing_gcn.c',
  'timing_rdna.c',
  'walk.c',
)
