sources += files(
  'kind.cpp',
  'requests.cpp',
  'settings.cpp',
  'sink.cpp',
)
