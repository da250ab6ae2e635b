sources += files(

  'backfill.cpp',
  'backups.cpp',
  'expiry.cpp',
  'repairs.cpp',
  'retention.cpp',
  'scrub.cpp',
)
