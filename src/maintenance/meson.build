sources += files(

  'backfill.cpp',
  'backups.cpp',
  'expiry.cpp',
  'repairs.cpp',
  'retention.cpp',
  'scheduler.cpp',
  'scrub.cpp',
)
