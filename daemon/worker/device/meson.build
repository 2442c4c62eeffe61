# SPDX-License-Identifier: MIT
daemon_sources += files(
  'drm.c',
  'gpu.c',
  'obstacles.c',
  'power.c',
  'session.c',
)
