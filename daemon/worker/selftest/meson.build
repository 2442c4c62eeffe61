# SPDX-License-Identifier: MIT
daemon_sources += files(
  'selftest.c',
  'test_target.c',
  'tests.c',
)
