# SPDX-License-Identifier: MIT
with_html = get_option('html').require(fs.exists(get_option('d3')),
  error_message: 'D3 is not at @0@. Install node-d3, or give its d3.min.js with -Dd3=PATH.'.format(get_option('d3')),
).allowed()

if with_html
  export_sources += files(
    'choice.c', 'data.c', 'events.c', 'listings.c', 'page.c', 'pairs.c', 'series.c', 'shaders.c',
    'slices.c', 'sources.c', 'work.c',
  )
  export_sources += custom_target('page text',
    input: [
      'page.html', 'page.css', 'format.js', 'capture.js', 'stretch.js', 'comparison.js', 'rows.js',
      'strip.js', 'timeline.js', 'table.js', 'tabs.js', 'listing.js', 'details.js', 'header.js',
      'link.js', 'app.js', 'main.js', get_option('d3'),
    ],
    output: 'page_text.c',
    command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
  )
endif
