sources += files(
  'catalog.cpp',
  'index_entries.cpp',
  'lifetimes.cpp',
  'sequence.cpp',
  'settings.cpp',
)
