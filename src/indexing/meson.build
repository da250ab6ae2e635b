sources += files(
  'comparison.cpp',
  'index_tender.cpp',
  'reconciler.cpp',
  'waiters.cpp',
)
