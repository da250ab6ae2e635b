sources += files(
  'rows.cpp',
  'table_sums.cpp',
)
