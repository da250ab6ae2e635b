sources += files(
  'csv_header.cpp',
  'csv_reader.cpp',
  'csv_splitter.cpp',
  'decoder.cpp',
  'import.cpp',
  'json_reader.cpp',
  'options.cpp',
  'stage.cpp',
)
