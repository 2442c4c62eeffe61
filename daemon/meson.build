# SPDX-License-Identifier: MIT
# What reads text from users, in a library of its own for the tests and fuzzers.
request_dep = declare_dependency(
  link_with: static_library('request', 'config.c', 'request.c',
    dependencies: [common_dep, inih],
  ),
  dependencies: [common_dep, inih],
)

daemon_sources = files(
  'answer.c',
  'call.c',
  'call_log.c',
  'channel.c',
  'child.c',
  'failure.c',
  'gpu_lock.c',
  'interface.c',
  'log.c',
  'log_ioctl.c',
  'loop.c',
  'main.c',
  'polkit.c',
  'recordings.c',
  'series.c',
  'service.c',
  'undo_log.c',
  'values.c',
  'vgem_fence.c',
)
subdir('worker')

sqttd = executable('sqttd', daemon_sources,
  dependencies: [
    request_dep, trace_dep, libdrm, libdrm_amdgpu, libevent, libsystemd, libtracefs, libtraceevent,
  ],
  install: true,
  install_dir: get_option('sbindir'),
)
