sources += files(
  'aggregate.cpp',
  'listing.cpp',
  'plan.cpp',
  'queries.cpp',
  'record_stream.cpp',
  'walk.cpp',
)
