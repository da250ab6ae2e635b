sources += files(
  'backup.cpp',
  'inspection.cpp',
  'lost_entries.cpp',
  'lost_records.cpp',
  'mending.cpp',
  'opening.cpp',
  'page_file.cpp',
  'repair.cpp',
  'restore.cpp',
  'salvage.cpp',
  'tree_reader.cpp',
  'wal.cpp',
)
