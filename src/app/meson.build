sources += files(
  'certificate.cpp',
  'config.cpp',
  'control_socket.cpp',
  'engine.cpp',
  'key_adoption.cpp',
  'kinds.cpp',
  'process_limits.cpp',
  'reloader.cpp',
  'serve.cpp',
  'settings.cpp',
  'toml_file.cpp',
)
