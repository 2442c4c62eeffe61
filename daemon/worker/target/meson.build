# SPDX-License-Identifier: MIT
daemon_sources += files(
  'addresses.c',
  'buffers.c',
  'clients.c',
  'code.c',
  'process.c',
  'target.c',
  'trust.c',
)
