sources += files(
  'closer.cpp',
  'link_fields.cpp',
  'shared_fields.cpp',
)

subdir('broker')
subdir('kafka')
subdir('mail')
subdir('meilisearch')
subdir('mqtt')
subdir('nats')
subdir('outboxd')
subdir('postgres')
subdir('rest')
subdir('pull')
subdir('search')
subdir('templates')
subdir('webhook')
