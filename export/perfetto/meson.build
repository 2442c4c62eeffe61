# SPDX-License-Identifier: MIT
protobuf = dependency('libprotobuf-c', required: get_option('perfetto'))
protoc = find_program('protoc-c', required: get_option('perfetto'))
with_perfetto = protobuf.found() and protoc.found()

if with_perfetto
  export_deps += protobuf
  export_sources += files('packets.c', 'perfetto.c', 'subtracks.c', 'waves.c')
  export_sources += custom_target('perfetto messages',
    input: 'perfetto.proto',
    output: ['perfetto.pb-c.c', 'perfetto.pb-c.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
  )
endif
