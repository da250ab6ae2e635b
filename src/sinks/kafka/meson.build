sources += files(
  'kind.cpp',
  'producer.cpp',
  'properties.cpp',
  'publisher.cpp',
  'settings.cpp',
  'sink.cpp',
)
