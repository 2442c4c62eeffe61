# SPDX-License-Identifier: MIT
cli_sources = files(
  'annotate.c',
  'check.c',
  'diff.c',
  'export.c',
  'input.c',
  'isa.c',
  'main.c',
  'message.c',
  'options.c',
  'output.c',
  'report.c',
  'values.c',
  'view.c',
  'wave_option.c',
  'waves.c',
)
cli_deps = [export_dep, timeline_dep]
if with_daemon
  cli_sources += files(
    'client/agent.c',
    'client/bus.c',
    'client/bus_values.c',
    'client/capture.c',
    'client/collector.c',
    'client/debug_dir.c',
    'client/doctor.c',
    'client/import.c',
    'client/job.c',
    'client/launch.c',
    'client/list.c',
    'client/mesa.c',
    'client/pstate.c',
    'client/run.c',
    'client/save.c',
    'client/selftest.c',
    'client/session.c',
    'client/stat.c',
    'client/stat_view.c',
    'client/versions.c',
    'client/watch.c',
  )
  cli_deps += [
    bus_dep,
    libdrm,
    declare_dependency(compile_args: [
      '-DSQTTD_LIBDRM_VERSION="@0@"'.format(libdrm.version()),
      '-DSQTTD_BUG_ADDRESS="@0@"'.format(get_option('bug_address').replace('"', '\\"')),
    ]),
  ]
endif

sqttctl = executable('sqttctl', cli_sources, dependencies: cli_deps, install: true)
