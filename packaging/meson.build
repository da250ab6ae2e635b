install_man('outboxd.1')
install_data('outboxd.service', install_dir: 'lib/systemd/system')
# Not into /etc, where it would overwrite the settings in use.
install_data('outboxd.toml', '../LICENSE', install_dir: get_option('datadir') / 'doc/outboxd')
