sources += files(
  'batch.cpp',
  'dispatcher.cpp',
  'dispatcher_recovery.cpp',
  'dispatcher_saving.cpp',
  'inbox.cpp',
  'lane.cpp',
  'lane_landing.cpp',
  'lanes.cpp',
  'loader.cpp',
  'outlet.cpp',
  'relay.cpp',
)
