sources += files(

  'backfill.cpp',
  'backups.cpp',
  'repairs.cpp',
  'retention.cpp',
  'scrub.cpp',
)
