sources += files(
  'call.cpp',
  'connection.cpp',
  'exchange.cpp',
  'listener.cpp',
  'preconditions.cpp',
  'resting_connections.cpp',
  'router.cpp',
  'server.cpp',
  'start_gate.cpp',
  'tls.cpp',
)

subdir('protocol')
