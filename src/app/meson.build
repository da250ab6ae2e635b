sources += files(
  'client.cpp',
  'command.cpp',
  'config.cpp',
  'control_socket.cpp',
  'data_commands.cpp',
  'kinds.cpp',
  'listen.cpp',
  'serve.cpp',
  'token.cpp',
  'toml_file.cpp',
)
