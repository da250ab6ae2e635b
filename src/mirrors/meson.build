sources += files(
  'adoption.cpp',
  'auditor.cpp',
  'comparison.cpp',
  'listing.cpp',
  'losses.cpp',
  'reconciler.cpp',
  'refreshes.cpp',
  'resending.cpp',
  'waiters.cpp',
  'witness.cpp',
)
