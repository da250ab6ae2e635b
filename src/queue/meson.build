sources += files(
  'backlog.cpp',
  'backlog_claims.cpp',
  'format.cpp',
  'key_store.cpp',
  'queue.cpp',
)
