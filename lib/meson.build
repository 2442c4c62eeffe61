# SPDX-License-Identifier: MIT
bus_dep = declare_dependency(
  link_with: static_library('bus', 'bus.c', dependencies: [common_dep, libsystemd]),
  dependencies: libsystemd,
)

# Its thread outlives a dlclose(), so it is never unloaded.
libsqttd = shared_library('sqttd', 'marks.c', 'requests.c', 'service.c',
  dependencies: [bus_dep, common_dep, libdrm.partial_dependency(compile_args: true, includes: true)],
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'libsqttd.sym'],
  link_depends: 'libsqttd.sym',
  version: '0.0.0',
  install: true,
)
libsqttd_dep = declare_dependency(link_with: libsqttd, include_directories: '.')
install_headers('sqttd.h')
import('pkgconfig').generate(
  name: 'sqttd',
  description: 'Lets a program capture and mark its own GPU work through sqttd',
  libraries: ['-L${libdir}', '-lsqttd'],
)
