# SPDX-License-Identifier: MIT
trace_sources += files(
  'busy.c',
  'choice.c',
  'life.c',
  'listing.c',
  'pending.c',
  'profile.c',
  'stitch.c',
  'tally.c',
  'timing_gcn.c',
  'timing_rdna.c',
  'walk.c',
)
