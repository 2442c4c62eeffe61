# SPDX-License-Identifier: MIT
daemon_sources += files(
  'attempt.c',
  'capture.c',
  'counted.c',
  'faults.c',
  'frames.c',
  'output.c',
  'recorder.c',
  'report.c',
  'setup.c',
  'stream_times.c',
  'tracer.c',
  'tries.c',
)
