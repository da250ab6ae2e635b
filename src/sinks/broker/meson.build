sources += files(
  'batch_sender.cpp',
  'dialer.cpp',
  'settings.cpp',
  'sink.cpp',
  'tls.cpp',
)
