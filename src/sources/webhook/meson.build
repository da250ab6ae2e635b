sources += files(
  'inbox.cpp',
  'kind.cpp',
  'providers.cpp',
  'verifier.cpp',
)
