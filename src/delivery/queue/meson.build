sources += files(
  'attempt_log.cpp',
  'backlog.cpp',
  'format.cpp',
  'head_rows.cpp',
  'key_store.cpp',
  'owed_rows.cpp',
  'queue.cpp',
  'tables.cpp',
)
