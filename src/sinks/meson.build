subdir('index')
subdir('meilisearch')
subdir('webhook')
