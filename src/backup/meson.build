sources += files(
  'backup.cpp',
  'backups.cpp',
  'restore.cpp',
)
