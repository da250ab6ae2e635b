sources += files(
  'eraser.cpp',
  'erasures.cpp',
  'file_wipe.cpp',
  'leftovers.cpp',
)
