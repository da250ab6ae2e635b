sources += files(
  'comparison.cpp',
  'reconciler.cpp',
  'waiters.cpp',
)
