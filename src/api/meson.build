sources += files(
  'backup_routes.cpp',
  'collection_routes.cpp',
  'dead_letter_routes.cpp',
  'delivery_routes.cpp',
  'destination_routes.cpp',
  'event_routes.cpp',
  'export_routes.cpp',
  'import_routes.cpp',
  'kind_routes.cpp',
  'metrics_routes.cpp',
  'openapi_routes.cpp',
  'page_routes.cpp',
  'query_options.cpp',
  'record_routes.cpp',
  'routes.cpp',
  'search_routes.cpp',
  'status_routes.cpp',
  'views.cpp',
  'write_options.cpp',
  'write_routes.cpp',
)

subdir('openapi')
