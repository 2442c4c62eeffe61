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
  'output.c',
  'report.c',
  'values.c',
  'view.c',
  'waves.c',
)
cli_deps = [export_dep, timeline_dep]
if with_daemon
  cli_sources += files(
    'client/bus.c',
    'client/capture.c',
    'client/collector.c',
    'client/doctor.c',
    'client/import.c',
    'client/job.c',
    'client/launch.c',
    'client/list.c',
    'client/mesa.c',
    'client/options.c',
    'client/run.c',
    'client/save.c',
    'client/selftest.c',
    'client/session.c',
    'client/stat.c',
    'client/stat_view.c',
  )
  cli_deps += libsystemd
endif

sqttctl = executable('sqttctl', cli_sources, dependencies: cli_deps, install: true)
