# SPDX-License-Identifier: MIT
foreach name : ['test_violations', 'test_hardware', 'test_tokens']
  executable(name, name + '.c', 'rig.c', dependencies: [sim_gpu_dep, sim_workload_dep, cmocka])
endforeach
executable('dump-shaders', 'dump_shaders.c', dependencies: sim_workload_dep)
