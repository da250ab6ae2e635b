sources += files(
  'batch.cpp',
  'batch_wait.cpp',
  'configured_sink.cpp',
  'delay.cpp',
  'erasure_order.cpp',
  'flights.cpp',
  'inbox.cpp',
  'intake.cpp',
  'lane.cpp',
  'loader.cpp',
  'outcome_recorder.cpp',
  'payloads.cpp',
)
