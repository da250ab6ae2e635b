sources += files(
  'batch.cpp',
  'client.cpp',
  'conversation.cpp',
  'documents.cpp',
  'errors.cpp',
  'kind.cpp',
  'ledger.cpp',
  'listing.cpp',
  'settings.cpp',
  'sink.cpp',
  'write.cpp',
)
