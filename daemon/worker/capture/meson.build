# SPDX-License-Identifier: MIT
daemon_sources += files(
  'capture.c',
  'faults.c',
  'output.c',
  'recorder.c',
  'report.c',
  'setup.c',
  'tracer.c',
)
