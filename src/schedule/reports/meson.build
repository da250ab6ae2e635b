sources += files(
  'cut.cpp',
  'report.cpp',
  'reporter.cpp',
)
