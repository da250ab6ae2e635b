sources += files(
  'copies.cpp',
  'ops.cpp',
  'ownership.cpp',
  'record_change.cpp',
  'record_ids.cpp',
  'writes.cpp',
)
