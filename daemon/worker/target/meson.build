# SPDX-License-Identifier: MIT
daemon_sources += files(
  'clients.c',
  'code.c',
  'process.c',
  'target.c',
  'trust.c',
)
