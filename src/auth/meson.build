sources += files(
  'cors.cpp',
  'guards.cpp',
  'stored_tokens.cpp',
  'tokens.cpp',
)
