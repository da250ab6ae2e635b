sources += files(
  'scheduled.cpp',
  'scheduler.cpp',
)
