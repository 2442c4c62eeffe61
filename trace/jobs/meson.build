# SPDX-License-Identifier: MIT
trace_sources += files(
  'dat.c',
  'devices.c',
  'events.c',
  'explain.c',
  'jobs.c',
  'marks.c',
  'old_scheduler.c',
  'owners.c',
  'pair.c',
  'record.c',
  'store.c',
  'text.c',
  'text_line.c',
  'unknown.c',
)
trace_deps += [
  dependency('libtracecmd', include_type: 'system'),
  dependency('libtraceevent', include_type: 'system'),
]
