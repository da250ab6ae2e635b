sources += files(
  'documents.cpp',
  'file.cpp',
  'kind.cpp',
  'query.cpp',
  'sink.cpp',
  'words.cpp',
  'writer.cpp',
)
