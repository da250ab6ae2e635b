sources += files(
  'boxes_behind.cpp',
  'catalog.cpp',
  'collections.cpp',
  'followed.cpp',
  'index_build.cpp',
  'index_entries.cpp',
  'key_changes.cpp',
  'record_erasure.cpp',
  'sequence.cpp',
  'settings.cpp',
)

subdir('expiry')
subdir('queries')
subdir('schema')
