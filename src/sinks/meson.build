subdir('index')
subdir('webhook')
