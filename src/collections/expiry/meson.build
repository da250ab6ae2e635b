sources += files(
  'expiry.cpp',
  'lifetimes.cpp',
)
