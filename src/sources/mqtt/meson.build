sources += files(
  'kind.cpp',
  'subscriber.cpp',
  'subscription.cpp',
)
