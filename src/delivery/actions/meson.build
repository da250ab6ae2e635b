sources += files(
  'controls.cpp',
  'destinations.cpp',
  'preview.cpp',
  'resend.cpp',
  'trace.cpp',
)
