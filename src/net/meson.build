sources += files(
  'egress.cpp',
  'http.cpp',
  'network.cpp',
  'transfer.cpp',
  'url.cpp',
)
