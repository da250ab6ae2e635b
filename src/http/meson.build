sources += files(
  'call.cpp',
  'connection.cpp',
  'exchange.cpp',
  'listener.cpp',
  'preconditions.cpp',
  'router.cpp',
  'server.cpp',
  'tls.cpp',
)

subdir('protocol')
