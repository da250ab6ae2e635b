sources += files(
  'body.cpp',
  'gzip.cpp',
  'kind.cpp',
  'settings.cpp',
  'signature.cpp',
  'sink.cpp',
  'success.cpp',
  'target.cpp',
)
