sources += files(
  'difference.cpp',
  'fields.cpp',
  'parse.cpp',
  'view.cpp',
  'writer.cpp',
)
