# SPDX-License-Identifier: MIT
sim_gpu_sources = files(
  'builtin.c',
  'chip.c',
  'counters.c',
  'device.c',
  'gpu.c',
  'isa.c',
  'launch.c',
  'memory.c',
  'packets.c',
  'program.c',
  'registers.c',
  'replay.c',
  'spm.c',
  'sqtt.c',
  'stream.c',
  'token_gcn.c',
  'token_rdna.c',
  'trace_buffer.c',
  'truth.c',
  'wave.c',
)

sim_gpu_deps = [json_c]
sim_gpu_dep = declare_dependency(
  link_with: static_library('sim-gpu', sim_gpu_sources,
    include_directories: root_inc,
    dependencies: sim_gpu_deps,
  ),
  include_directories: root_inc,
  dependencies: sim_gpu_deps,
)
