libraries += dependency('libnats', version: '>=3.4')

sources += files(
  'kind.cpp',
  'replies.cpp',
  'session.cpp',
  'settings.cpp',
)
