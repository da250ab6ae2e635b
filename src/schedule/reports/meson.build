sources += files(
  'cut.cpp',
  'report.cpp',
  'report_through.cpp',
  'reporter.cpp',
)
