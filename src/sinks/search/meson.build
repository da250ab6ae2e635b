sources += files(
  'documents.cpp',
  'file.cpp',
  'kind.cpp',
  'purge.cpp',
  'query.cpp',
  'ranking.cpp',
  'reindex.cpp',
  'sink.cpp',
  'tokens.cpp',
  'words.cpp',
  'writer.cpp',
)
