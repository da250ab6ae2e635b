sources += files(
  'guards.cpp',
  'tokens.cpp',
)
