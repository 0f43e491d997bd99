# What `meson install` installs beside the program. Nothing here depends on the prefix.
doc_folder = get_option('datadir') / 'doc' / 'weir'

install_data('../../README.md', '../../CHANGELOG.md', '../../LICENSE', install_dir: doc_folder)
install_subdir('../../docs', install_dir: doc_folder)
install_data('appliance.conf', 'node.conf', install_dir: doc_folder / 'examples')
install_data('weir-appliance.service', 'weir-node.service', install_dir: 'lib/systemd/system')
install_data('sysusers.conf', rename: 'weir.conf', install_dir: 'lib/sysusers.d')
install_data('completion.bash', rename: 'weir',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')

manual_page = custom_target(output: 'weir.1', command: [find_program('manual-page'), weir],
  capture: true, install: true, install_dir: get_option('mandir') / 'man1')
alias_target('installed', weir, manual_page)
