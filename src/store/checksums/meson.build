sources += files(
  'checked_tables.cpp',
  'mended_rows.cpp',
  'rows.cpp',
  'table_sums.cpp',
)
