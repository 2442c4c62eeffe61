# SPDX-License-Identifier: MIT
datadir = get_option('datadir')
docdir = datadir / 'doc/sqttd'

if with_daemon
  subdir('system')
  install_subdir('examples', install_dir: docdir, exclude_directories: '__pycache__')
endif

programs = with_daemon ? ['sqttctl', 'sqttd', 'sqttd-sim'] : ['sqttctl']
foreach program : programs
  install_data('completions' / program + '.bash', rename: program,
    install_dir: datadir / 'bash-completion/completions',
  )
  install_data('completions/_' + program, install_dir: datadir / 'zsh/site-functions')
endforeach
