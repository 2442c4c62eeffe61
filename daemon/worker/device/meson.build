# SPDX-License-Identifier: MIT
daemon_sources += files(
  'drm.c',
  'gpu.c',
  'kernel.c',
  'manual_clocks.c',
  'obstacles.c',
  'power.c',
  'session.c',
)
