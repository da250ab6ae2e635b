sources += files('shared_fields.cpp')

subdir('index')
subdir('kafka')
subdir('mail')
subdir('meilisearch')
subdir('templates')
subdir('webhook')
