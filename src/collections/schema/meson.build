sources += files(
  'record_schema.cpp',
  'schema_reader.cpp',
  'value_rules.cpp',
)
