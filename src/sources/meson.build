sources += files(
  'arrivals.cpp',
  'failed_messages.cpp',
  'record_fields.cpp',
  'retries.cpp',
  'running_source.cpp',
  'seen_messages.cpp',
  'source.cpp',
  'sources.cpp',
  'storing.cpp',
)

subdir('mqtt')
subdir('outboxd')
subdir('webhook')
