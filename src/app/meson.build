sources += files(
  'config.cpp',
  'control_socket.cpp',
  'engine.cpp',
  'kinds.cpp',
  'process_limits.cpp',
  'serve.cpp',
  'settings.cpp',
  'toml_file.cpp',
)
