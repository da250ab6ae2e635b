sources += files(
  'damage_signs.cpp',
  'database.cpp',
  'draft_file.cpp',
  'log_vfs.cpp',
  'packing.cpp',
  'read_pool.cpp',
)

subdir('file_format')
