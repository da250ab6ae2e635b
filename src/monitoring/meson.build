sources += files(
  'activity.cpp',
  'alerts.cpp',
  'overall.cpp',
  'status.cpp',
)
