# SPDX-License-Identifier: MIT
executable('engine', 'engine.c',
  objects: sim_workload.extract_all_objects(recursive: false),
  dependencies: [sim_workload_dep, libelf, libdrm_amdgpu, libsystemd, threads],
  link_args: '-Wl,--wrap=amdgpu_cs_query_fence_status',
)
