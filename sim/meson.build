# SPDX-License-Identifier: MIT
sim_dir = get_option('libexecdir') / 'sqttd'

subdir('gpu')
subdir('workload')

# It is loaded into programs that were built without sanitizers.
shared_module('sqttd-sim',
  'preload/call.c',
  'preload/descriptors.c',
  'preload/ioctl.c',
  'preload/paths.c',
  'preload/proc.c',
  include_directories: root_inc,
  dependencies: libdrm.partial_dependency(compile_args: true),
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_lto=false'],
  c_args: cc.get_supported_arguments('-fno-sanitize=all'),
  install: true,
  install_dir: sim_dir,
)

sim_util = static_library('sim-util', 'util.c', include_directories: root_inc)

executable('sqttd-sim-polkit', 'polkit.c',
  include_directories: root_inc,
  link_with: sim_util,
  dependencies: libsystemd,
  install: true,
  install_dir: sim_dir,
)

# The launcher finds the other programs relative to itself, so an installed tree may be moved.
sim_paths = []
foreach macro, directory : {'SIM_DIRECTORY': sim_dir, 'DAEMON_DIRECTORY': get_option('sbindir')}
  relative = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
    '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / directory,
    check: true,
  )
  sim_paths += '-D@0@="@1@"'.format(macro, relative.stdout().strip())
endforeach

executable('sqttd-sim',
  'kernel/buffer.c',
  'kernel/call.c',
  'kernel/context.c',
  'kernel/device.c',
  'kernel/drm.c',
  'kernel/fence.c',
  'kernel/file.c',
  'kernel/gem.c',
  'kernel/info.c',
  'kernel/kernel.c',
  'kernel/object.c',
  'kernel/power.c',
  'kernel/process.c',
  'kernel/scheduler.c',
  'kernel/session.c',
  'kernel/state.c',
  'kernel/submit.c',
  'kernel/syncobj.c',
  'kernel/sysfs.c',
  'kernel/tracefs.c',
  'kernel/tracepoints.c',
  'kernel/trap.c',
  'kernel/tree.c',
  'kernel/vm.c',
  'kernel/vmid.c',
  'launcher/children.c',
  'launcher/control.c',
  'launcher/environment.c',
  'launcher/main.c',
  'launcher/options.c',
  'launcher/services.c',
  c_args: sim_paths,
  link_with: sim_util,
  dependencies: [sim_gpu_dep, libdrm.partial_dependency(compile_args: true), libevent, libsystemd],
  install: true,
)
