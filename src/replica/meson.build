sources += files(
  'capture.cpp',
  'chain.cpp',
  'content.cpp',
  'names.cpp',
  'neighbours.cpp',
  'pruner.cpp',
  'rebuild.cpp',
  'replay.cpp',
  'replicator.cpp',
  'settings.cpp',
  'shipper.cpp',
  'state.cpp',
)
