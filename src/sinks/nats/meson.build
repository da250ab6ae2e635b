sources += files(
  'kind.cpp',
  'replies.cpp',
  'session.cpp',
  'settings.cpp',
)

libraries += dependency('libnats', version: '>=3.4')
