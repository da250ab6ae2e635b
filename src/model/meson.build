sources += files(
  'at_most.cpp',
  'common_fields.cpp',
  'destination.cpp',
  'erased.cpp',
  'event.cpp',
  'field.cpp',
  'filter.cpp',
  'kind.cpp',
  'notes.cpp',
  'outcome.cpp',
  'rate_window.cpp',
  'record.cpp',
  'rights.cpp',
  'secrets.cpp',
)

subdir('query')
