# SPDX-License-Identifier: MIT
rgp_sources = files(
  'access.c',
  'capture.c',
  'classic.c',
  'code.c',
  'describe.c',
  'guess.c',
  'instruction.c',
  'object.c',
  'object_build.c',
  'object_metadata.c',
  'read.c',
  'read_classic.c',
  'read_classic_counters.c',
  'read_rdf.c',
  'read_rdf_chunks.c',
  'reader.c',
  'shader.c',
  'sink.c',
  'write.c',
  'write_result.c',
)

rgp_deps = [spm_dep, zstd, msgpack]
rgp_dep = declare_dependency(
  link_with: static_library('rgp', rgp_sources,
    include_directories: root_inc,
    dependencies: rgp_deps,
  ),
  include_directories: root_inc,
  dependencies: rgp_deps,
)
