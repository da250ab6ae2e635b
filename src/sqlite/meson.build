sources += files(
  'damage_signs.cpp',
  'database.cpp',
  'draft_file.cpp',
  'log_vfs.cpp',
  'packing.cpp',
  'pages_read_ahead.cpp',
  'read_pool.cpp',
)

subdir('file_format')
