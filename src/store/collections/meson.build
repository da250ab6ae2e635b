sources += files(
  'catalog.cpp',
  'index_entries.cpp',
  'sequence.cpp',
  'settings.cpp',
)
