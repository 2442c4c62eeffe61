# SPDX-License-Identifier: MIT
trace_sources += files(
  'explain.c',
  'jobs.c',
  'owners.c',
  'pair.c',
  'store.c',
  'text.c',
)
