sources += files(
  'health.cpp',
  'pace.cpp',
  'recovery.cpp',
)
