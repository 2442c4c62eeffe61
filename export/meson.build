# SPDX-License-Identifier: MIT
export_sources = files(
  'csv.c',
  'diff_json.c',
  'diff_text.c',
  'emit.c',
  'facts.c',
  'isa_json.c',
  'isa_rows.c',
  'isa_text.c',
  'number.c',
  'table.c',
  'text.c',
  'verdict.c',
  'report/findings.c',
  'report/jobs.c',
  'report/json.c',
  'report/summary.c',
  'report/tables.c',
  'report/text.c',
)

export_deps = [trace_dep, disasm_dep, smartcols]
export_dep = declare_dependency(
  link_with: static_library('export', export_sources,
    include_directories: root_inc,
    dependencies: export_deps,
  ),
  include_directories: root_inc,
  dependencies: export_deps,
)

subdir('timeline')
