sources += files(
  'destination.cpp',
  'event.cpp',
  'filter.cpp',
  'health.cpp',
  'notes.cpp',
  'outcome.cpp',
  'rate_window.cpp',
  'record.cpp',
  'secrets.cpp',
)
