sources += files(
  'destination.cpp',
  'event.cpp',
  'filter.cpp',
  'notes.cpp',
  'outcome.cpp',
  'rate_window.cpp',
  'record.cpp',
  'secrets.cpp',
)
