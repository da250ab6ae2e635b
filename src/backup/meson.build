sources += files(
  'backup.cpp',
  'backups.cpp',
  'carry_over.cpp',
  'past.cpp',
  'replaced_folder.cpp',
  'restore.cpp',
)
