sources += files('link_fields.cpp', 'shared_fields.cpp')

subdir('index')
subdir('kafka')
subdir('mail')
subdir('meilisearch')
subdir('templates')
subdir('webhook')
