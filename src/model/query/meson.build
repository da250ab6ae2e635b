sources += files(
  'decimal.cpp',
  'field_condition.cpp',
  'field_path.cpp',
  'increment.cpp',
  'instant_text.cpp',
  'sort_key.cpp',
  'where.cpp',
)
