sources += files(
  'checked_tables.cpp',
  'key_index.cpp',
  'mended_rows.cpp',
  'rows.cpp',
  'table_sums.cpp',
)
