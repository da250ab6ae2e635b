sources += files(

  'backfill.cpp',
  'backups.cpp',
  'eraser.cpp',
  'expiry.cpp',
  'file_wipe.cpp',
  'repairs.cpp',
  'retention.cpp',
  'scheduler.cpp',
  'scrub.cpp',
)
