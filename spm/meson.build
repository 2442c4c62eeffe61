# SPDX-License-Identifier: MIT
spm_sources = files(
  'block.c',
  'catalogue.c',
  'data.c',
  'derived.c',
  'layout.c',
  'ring.c',
)

spm_deps = [common_dep]
spm_dep = declare_dependency(
  link_with: static_library('spm', spm_sources,
    include_directories: root_inc,
    dependencies: spm_deps,
  ),
  include_directories: root_inc,
  dependencies: spm_deps,
)
