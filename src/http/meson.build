sources += files(
  'call.cpp',
  'connection.cpp',
  'exchange.cpp',
  'http_protocol.cpp',
  'incoming_request.cpp',
  'listener.cpp',
  'router.cpp',
  'server.cpp',
  'tls.cpp',
)
