sources += files(
  'backfill.cpp',
  'backups.cpp',
  'retention.cpp',
)
