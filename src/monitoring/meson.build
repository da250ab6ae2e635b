sources += files(
  'activity.cpp',
  'alerts.cpp',
  'status.cpp',
)
