sources += files(
  'backup.cpp',
  'backups.cpp',
  'carry_over.cpp',
  'erased_copies.cpp',
  'past.cpp',
  'replaced_folder.cpp',
  'restore.cpp',
)
