sources += files(
  'difference.cpp',
  'fields.cpp',
  'parse.cpp',
  'place.cpp',
  'view.cpp',
  'writer.cpp',
)
