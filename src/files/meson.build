sources += files(
  'dates.cpp',
  'decoder.cpp',
  'ids.cpp',
  'import.cpp',
  'json_reader.cpp',
  'notations.cpp',
  'numbers.cpp',
  'options.cpp',
  'rule_check.cpp',
  'schema_types.cpp',
  'scratch.cpp',
  'stage.cpp',
  'totals.cpp',
  'typed_rows.cpp',
  'undecided_rows.cpp',
)

subdir('csv')
