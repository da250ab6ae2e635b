sources += files(
  'kind.cpp',
  'message_id.cpp',
  'replies.cpp',
  'session.cpp',
  'settings.cpp',
)

libraries += dependency('libnats', version: '>=3.4')
