sources += files(
  'documents.cpp',
  'file.cpp',
  'kind.cpp',
  'purge.cpp',
  'query.cpp',
  'ranking.cpp',
  'rebuild.cpp',
  'sink.cpp',
  'tokens.cpp',
  'words.cpp',
  'writer.cpp',
)
