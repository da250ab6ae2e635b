sources += files(
  'courier.cpp',
  'dialer.cpp',
  'settings.cpp',
  'sink.cpp',
  'tls.cpp',
)
