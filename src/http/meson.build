sources += files(
  'call.cpp',
  'connection.cpp',
  'exchange.cpp',
  'listener.cpp',
  'preconditions.cpp',
  'router.cpp',
  'server.cpp',
  'start_gate.cpp',
  'tls.cpp',
)

subdir('protocol')
