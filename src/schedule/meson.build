sources += files(
  'cron.cpp',
  'from_file.cpp',
  'repeats.cpp',
  'rule.cpp',
  'scheduled.cpp',
  'scheduler.cpp',
)
subdir('reports')
