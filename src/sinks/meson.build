sources += files('event_path.cpp')

subdir('index')
subdir('kafka')
subdir('mail')
subdir('meilisearch')
subdir('webhook')
