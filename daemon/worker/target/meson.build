# SPDX-License-Identifier: MIT
daemon_sources += files(
  'addresses.c',
  'buffers.c',
  'clients.c',
  'code.c',
  'marks.c',
  'process.c',
  'target.c',
  'threads.c',
  'trust.c',
)
