sources += files(
  'box_marks.cpp',
  'change_log.cpp',
  'checkpoints.cpp',
  'disk.cpp',
  'folder.cpp',
  'latest_entries.cpp',
  'migrations.cpp',
  'store.cpp',
  'transaction.cpp',
  'writer.cpp',
)

libraries += dependency('libxxhash', version: '>=0.8')

subdir('checksums')
subdir('migrations')
subdir('tables')
