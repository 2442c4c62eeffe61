# SPDX-License-Identifier: MIT
if not fs.exists(get_option('d3'))
  error('D3 is not at @0@. Install node-d3, or give its d3.min.js with -Dd3=PATH.'.format(get_option('d3')))
endif

page_text = custom_target('page text',
  input: [
    'page/page.html', 'page/page.css', 'page/format.js', 'page/model.js', 'page/rows.js',
    'page/timeline.js', 'page/table.js', 'page/details.js', 'page/main.js', get_option('d3'),
  ],
  output: 'page_text.c',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)

perfetto_messages = custom_target('perfetto messages',
  input: 'perfetto.proto',
  output: ['perfetto.pb-c.c', 'perfetto.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

timeline_deps = [
  export_dep,
  dependency('libprotobuf-c'),
  dependency('sysprof-capture-4', include_type: 'system'),
]
timeline_dep = declare_dependency(
  link_with: static_library('timeline',
    'arguments.c', 'html.c', 'html_shaders.c', 'html_slices.c', 'lanes.c',
    'occupancy.c', 'perfetto.c', 'scene.c',
    'sysprof.c', page_text, perfetto_messages,
    dependencies: timeline_deps,
  ),
  dependencies: timeline_deps,
)
