sources += files(
  'kind.cpp',
  'session.cpp',
  'settings.cpp',
)

libraries += dependency('libmosquitto', version: '>=2.0.11')
