sources += files(
  'address.cpp',
  'kind.cpp',
  'mime.cpp',
  'progress.cpp',
  'recipient_limit.cpp',
  'settings.cpp',
  'sink.cpp',
  'smtp.cpp',
  'smtp_dialogue.cpp',
  'smtp_replies.cpp',
)
