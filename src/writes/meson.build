sources += files(
  'copies.cpp',
  'ops.cpp',
  'ownership.cpp',
  'record_change.cpp',
  'writes.cpp',
)
