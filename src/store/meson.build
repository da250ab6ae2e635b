libraries += dependency('libxxhash', version: '>=0.8')

sources += files(
  'alerts.cpp',
  'checked_rows.cpp',
  'damage.cpp',
  'dead_letters.cpp',
  'deleted_destinations.cpp',
  'destinations.cpp',
  'disk.cpp',
  'folder.cpp',
  'ops.cpp',
  'outbox.cpp',
  'progress.cpp',
  'read_pool.cpp',
  'records.cpp',
  'schema.cpp',
  'seals.cpp',
  'store.cpp',
  'tokens.cpp',
  'transaction.cpp',
  'writer.cpp',
  'writes.cpp',
)
