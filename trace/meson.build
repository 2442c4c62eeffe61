# SPDX-License-Identifier: MIT
trace_sources = []
trace_deps = [rgp_dep]
subdir('tokens')
subdir('scan')
subdir('jobs')
subdir('model')
subdir('annotate')
subdir('query')
subdir('isa')
subdir('compare')

trace_dep = declare_dependency(
  link_with: static_library('trace', trace_sources,
    include_directories: root_inc,
    dependencies: trace_deps,
  ),
  include_directories: root_inc,
  dependencies: trace_deps,
)

subdir('isa/disasm')
