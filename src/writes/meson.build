sources += files(
  'ops.cpp',
  'writes.cpp',
)
