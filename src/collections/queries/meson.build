sources += files(
  'aggregate.cpp',
  'batch_reader.cpp',
  'field_total.cpp',
  'grouping.cpp',
  'listing.cpp',
  'plan.cpp',
  'queries.cpp',
  'record_stream.cpp',
  'sorter.cpp',
  'table_scan.cpp',
  'walk.cpp',
)
