# SPDX-License-Identifier: MIT
daemon_sources += files(
  'clean_up.c',
  'queries.c',
  'tasks.c',
  'worker.c',
)

subdir('device')
subdir('target')
subdir('capture')
subdir('watch')
subdir('selftest')
