# SPDX-License-Identifier: MIT
daemon_sources += files(
  'counter_tests.c',
  'run.c',
  'selftest.c',
  'test_target.c',
  'trace_tests.c',
)
