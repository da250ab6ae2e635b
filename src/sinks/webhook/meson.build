sources += files(
  'body_template.cpp',
  'kind.cpp',
  'settings.cpp',
  'signature.cpp',
  'sink.cpp',
)
