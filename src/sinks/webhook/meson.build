sources += files(
  'kind.cpp',
  'settings.cpp',
  'signature.cpp',
  'sink.cpp',
)
