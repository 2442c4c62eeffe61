# SPDX-License-Identifier: MIT
project('sqttd', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
with_daemon = get_option('daemon')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSQTTD_VERSION="@0@"'.format(meson.project_version()),
  '-DSQTTD_WITH_DAEMON=@0@'.format(with_daemon.to_int()),
  cc.get_supported_arguments(
    '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wold-style-definition',
    '-Wshadow', '-Wundef', '-Wvla', '-Wwrite-strings', '-Wimplicit-fallthrough',
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wno-format-truncation',
    # The first lets gcc inline exported functions. Without the second, it loads neighbouring members
    # as one vector just after they were stored singly, which stalls the processor.
    '-fno-semantic-interposition', '-fno-tree-slp-vectorize',
  ),
  language: 'c',
)
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

root_inc = include_directories('.')
math = cc.find_library('m')
threads = dependency('threads')
json_c = dependency('json-c')
zstd = dependency('libzstd')
msgpack = dependency('msgpack-c', 'msgpack')
smartcols = dependency('smartcols')
if with_daemon
  libdrm = dependency('libdrm', include_type: 'system')
  libdrm_amdgpu = dependency('libdrm_amdgpu', include_type: 'system')
  libevent = dependency('libevent_core')
  libsystemd = dependency('libsystemd')
  inih = dependency('inih')
  libtracefs = dependency('libtracefs', include_type: 'system')
  libtraceevent = dependency('libtraceevent', include_type: 'system')
endif

subdir('common')
subdir('spm')
subdir('rgp')
subdir('trace')
subdir('export')
if with_daemon
  subdir('daemon')
  subdir('lib')
  subdir('sim')
  subdir('sim/device')
endif
subdir('cli')
subdir('contrib')
subdir('docs')
if get_option('tests')
  subdir('tests')
  pytest = find_program('pytest-3', 'pytest', required: false)
  if pytest.found() and with_daemon
    # Each test has a timeout of its own. For the slow ones too: meson test --test-args=--all
    test('pytest', pytest,
      args: ['-q', '-n2', '--build=' + meson.project_build_root()],
      workdir: meson.project_source_root(),
      timeout: 0,
      verbose: true,
    )
  endif
endif
