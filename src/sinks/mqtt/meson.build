libraries += dependency('libmosquitto', version: '>=2.0.11')

sources += files(
  'kind.cpp',
  'session.cpp',
  'settings.cpp',
)
