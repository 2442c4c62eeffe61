# SPDX-License-Identifier: MIT
# All beneath the prefix. The directories that pkg-config names for systemd and D-Bus are not.
configure_file(
  input: 'sqttd.service.in',
  output: 'sqttd.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('unitdir'),
)
install_data('sqttd-vgem.socket', 'sqttd-vgem@.service', install_dir: get_option('unitdir'))
install_data('sysusers.conf', rename: 'sqttd.conf', install_dir: 'lib/sysusers.d')

install_data('org.sqttd.Tracer1.conf', install_dir: datadir / 'dbus-1/system.d')
install_data('org.sqttd.Tracer1.service', install_dir: datadir / 'dbus-1/system-services')
install_data('org.sqttd.Tracer1.xml', install_dir: datadir / 'dbus-1/interfaces')
install_data('org.sqttd.policy', install_dir: datadir / 'polkit-1/actions')
install_data('60-sqttd.rules', install_dir: datadir / 'polkit-1/rules.d')
install_data('sqttd.conf', install_dir: docdir / 'examples')
