sources += files(
  'checked_tables.cpp',
  'rows.cpp',
  'table_sums.cpp',
)
