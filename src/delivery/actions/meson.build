sources += files(
  'controls.cpp',
  'destinations.cpp',
  'later_versions.cpp',
  'preview.cpp',
  'pulls.cpp',
  'resend.cpp',
  'trace.cpp',
)
