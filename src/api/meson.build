sources += files(
  'backup_routes.cpp',
  'call.cpp',
  'connection.cpp',
  'dead_letter_routes.cpp',
  'delivery_routes.cpp',
  'destination_routes.cpp',
  'event_routes.cpp',
  'exchange.cpp',
  'guards.cpp',
  'http_protocol.cpp',
  'import_routes.cpp',
  'incoming_request.cpp',
  'listener.cpp',
  'metrics_routes.cpp',
  'openapi_routes.cpp',
  'page_routes.cpp',
  'record_routes.cpp',
  'router.cpp',
  'routes.cpp',
  'search_routes.cpp',
  'server.cpp',
  'status_routes.cpp',
  'tls.cpp',
  'tokens.cpp',
  'views.cpp',
  'write_options.cpp',
  'write_routes.cpp',
)

subdir('import')

subdir('openapi')
