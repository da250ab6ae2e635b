sources += files(
  'controls.cpp',
  'destinations.cpp',
  'resend.cpp',
  'trace.cpp',
)
