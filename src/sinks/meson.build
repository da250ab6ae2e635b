subdir('webhook')
