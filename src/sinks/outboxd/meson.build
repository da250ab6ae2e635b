sources += files(
  'kind.cpp',
  'self.cpp',
  'sink.cpp',
  'uplink.cpp',
  'wire.cpp',
)
