sources += files(
  'destination.cpp',
  'event.cpp',
  'field.cpp',
  'filter.cpp',
  'health.cpp',
  'kind.cpp',
  'notes.cpp',
  'outcome.cpp',
  'rate_window.cpp',
  'record.cpp',
  'rights.cpp',
  'secrets.cpp',
)
