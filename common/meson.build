# SPDX-License-Identifier: MIT
common_sources = files(
  'chip.c',
  'chip_json.c',
  'compositor.c',
  'dispatch.c',
  'pm4.c',
  'request.c',
  'sqtt.c',
  'sqtt_hardware.c',
  'sqtt_stream.c',
  'util/array.c',
  'util/error.c',
  'util/index_map.c',
  'util/io.c',
  'util/json.c',
  'util/parallel.c',
  'util/sequence_map.c',
  'util/sort.c',
  'util/statistics.c',
  'util/text.c',
  'util/units.c',
)

common_deps = [json_c, math, threads]
common_dep = declare_dependency(
  link_with: static_library('common', common_sources,
    include_directories: root_inc,
    dependencies: common_deps,
  ),
  include_directories: root_inc,
  dependencies: common_deps,
)
