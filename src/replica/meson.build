sources += files(
  'capture.cpp',
  'chain.cpp',
  'content.cpp',
  'database_builder.cpp',
  'dating.cpp',
  'drill.cpp',
  'hidden_objects.cpp',
  'names.cpp',
  'other_branches.cpp',
  'pruner.cpp',
  'read_ahead.cpp',
  'recall.cpp',
  'replicator.cpp',
  'restore.cpp',
  'settings.cpp',
  'shipper.cpp',
  'state.cpp',
  'succession.cpp',
)

subdir('objects')
