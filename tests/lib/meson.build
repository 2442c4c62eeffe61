# SPDX-License-Identifier: MIT
executable('engine', 'engine.c',
  objects: sim_workload.extract_all_objects(recursive: false),
  dependencies: [sim_workload_dep, libdrm_amdgpu, libelf, libsqttd_dep, threads],
  link_args: '-Wl,--wrap=commands_record',
)

# A test links this itself, against the installed library.
if vulkan.found()
  static_library('frame-100', 'frame_100.c', dependencies: [libsqttd_dep, vulkan])
endif
