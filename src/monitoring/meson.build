sources += files(
  'alerts.cpp',
  'history.cpp',
  'status.cpp',
)
