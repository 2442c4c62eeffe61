# SPDX-License-Identifier: MIT
# No product has this PCI revision, so a guest can tell the simulated GPU from a real one.
simulated_revision = '0x51'

executable('sqttd-sim-device',
  'cp.c',
  'gc.c',
  'gmc.c',
  'ih.c',
  'main.c',
  'memory.c',
  'mmio.c',
  'pci.c',
  'psp.c',
  'qemu.c',
  'ring.c',
  'sdma.c',
  'smu.c',
  c_args: '-DSIMULATED_REVISION=' + simulated_revision,
  link_with: sim_util,
  dependencies: sim_gpu_dep,
)

custom_target('firmware',
  output: 'firmware',
  command: [find_program('firmware.py'), '@OUTPUT@', simulated_revision],
  build_by_default: true,
)
