sources += files(
  'decimal.cpp',
  'field_condition.cpp',
  'field_path.cpp',
  'increment.cpp',
  'sort_key.cpp',
  'time_spans.cpp',
  'where.cpp',
  'written_time.cpp',
)
