sources += files(
  'catalog.cpp',
  'collections.cpp',
  'index_entries.cpp',
  'record_erasure.cpp',
  'sequence.cpp',
  'settings.cpp',
)

subdir('expiry')
subdir('queries')
subdir('schema')
