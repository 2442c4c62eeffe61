# SPDX-License-Identifier: MIT
install_subdir('.', install_dir: docdir, exclude_directories: 'man', exclude_files: 'meson.build')
install_data('../CHANGELOG.md', install_dir: docdir)

man_pages = ['sqttctl.1']
if with_daemon
  man_pages += ['sqttd-sim.1', 'libsqttd.3', 'org.sqttd.Tracer1.5', 'sqttd.conf.5', 'sqttd.8']
endif

scdoc = find_program('scdoc', required: get_option('man'))
foreach page : scdoc.found() ? man_pages : []
  custom_target(page,
    input: 'man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
