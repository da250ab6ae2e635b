sources += files(
  'body.cpp',
  'courier.cpp',
  'gzip.cpp',
  'kind.cpp',
  'settings.cpp',
  'signature.cpp',
  'signing_time.cpp',
  'sink.cpp',
  'success.cpp',
  'target.cpp',
)
