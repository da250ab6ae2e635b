sources += files(
  'batch.cpp',
  'change_reader.cpp',
  'follower.cpp',
  'kind.cpp',
  'local_owner.cpp',
  'mending.cpp',
  'owner.cpp',
  'position.cpp',
  'remote_owner.cpp',
  'wire.cpp',
)
