# SPDX-License-Identifier: MIT
sim_workload_dep = declare_dependency(
  link_with: static_library('sim-workload', 'commands.c', 'shaders.c', include_directories: root_inc),
  include_directories: root_inc,
)
sim_workload = executable('sqttd-sim-workload', 'client.c', 'hitch.c', 'kernel.c', 'main.c',
  dependencies: [sim_workload_dep, libdrm_amdgpu, dependency('libelf'), threads],
  install: true,
  install_dir: sim_dir,
)
