sources += files(
  'cors.cpp',
  'guards.cpp',
  'tokens.cpp',
)
