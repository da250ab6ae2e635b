sources += files(
  'batch.cpp',
  'client.cpp',
  'conversation.cpp',
  'documents.cpp',
  'kind.cpp',
  'ledger.cpp',
  'listing.cpp',
  'settings.cpp',
  'sink.cpp',
  'write.cpp',
)
