sources += files(
  'batch_sender.cpp',
  'dialer.cpp',
  'job_thread.cpp',
  'settings.cpp',
  'sink.cpp',
  'tls.cpp',
)
