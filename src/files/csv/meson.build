sources += files(
  'export.cpp',
  'formulas.cpp',
  'header.cpp',
  'reader.cpp',
  'sample.cpp',
  'splitter.cpp',
  'start.cpp',
)
