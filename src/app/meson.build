sources += files(
  'client.cpp',
  'command.cpp',
  'config.cpp',
  'data_commands.cpp',
  'kinds.cpp',
  'listen.cpp',
  'serve.cpp',
  'toml_file.cpp',
)
