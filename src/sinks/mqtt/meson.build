sources += files(
  'connection.cpp',
  'kind.cpp',
  'login.cpp',
  'session.cpp',
  'settings.cpp',
)

libraries += dependency('libmosquitto', version: '>=2.0.11')
