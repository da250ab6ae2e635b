sources += files(
  'batch.cpp',
  'client.cpp',
  'conversation.cpp',
  'documents.cpp',
  'errors.cpp',
  'kind.cpp',
  'listing.cpp',
  'loss_detector.cpp',
  'settings.cpp',
  'sink.cpp',
  'write.cpp',
)
