sources += files(
  'auditor.cpp',
  'comparison.cpp',
  'reconciler.cpp',
  'waiters.cpp',
)
