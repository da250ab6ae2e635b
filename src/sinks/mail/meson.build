sources += files(
  'address.cpp',
  'kind.cpp',
  'mime.cpp',
  'progress.cpp',
  'recipient_limit.cpp',
  'settings.cpp',
  'sink.cpp',
)
