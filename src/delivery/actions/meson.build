sources += files(
  'controls.cpp',
  'destinations.cpp',
  'later_versions.cpp',
  'mirror_change.cpp',
  'preview.cpp',
  'pulls.cpp',
  'resend.cpp',
  'trace.cpp',
)
