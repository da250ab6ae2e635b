sources += files(
  'page_file.cpp',
  'page_layout.cpp',
  'page_wipe.cpp',
  'tree_reader.cpp',
  'wal.cpp',
)
