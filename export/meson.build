# SPDX-License-Identifier: MIT
export_sources = files(
  'arguments.c',
  'emit.c',
  'emit_items.c',
  'figures.c',
  'header.c',
  'number.c',
  'table.c',
  'text.c',
  'verdict.c',
  'check/check.c',
  'csv/csv.c',
  'diff/json.c',
  'diff/text.c',
  'isa/cells.c',
  'isa/folded.c',
  'isa/json.c',
  'isa/object.c',
  'isa/rows.c',
  'isa/source.c',
  'isa/text.c',
  'isa/wave.c',
  'report/frames.c',
  'report/watch.c',
  'report/jobs.c',
  'report/json.c',
  'report/tables.c',
  'report/text.c',
  'report/why.c',
)
export_deps = [trace_dep, disasm_dep, smartcols]

subdir('page')
subdir('perfetto')
subdir('sysprof')

export_dep = declare_dependency(
  link_with: static_library('export', export_sources,
    include_directories: root_inc,
    dependencies: export_deps,
  ),
  compile_args: [
    '-DSQTTD_WITH_HTML=@0@'.format(with_html.to_int()),
    '-DSQTTD_WITH_PERFETTO=@0@'.format(with_perfetto.to_int()),
    '-DSQTTD_WITH_SYSPROF=@0@'.format(with_sysprof.to_int()),
  ],
  include_directories: root_inc,
  dependencies: export_deps,
)
timeline_dep = []
