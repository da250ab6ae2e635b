sources += files(
  'escapes.cpp',
  'json_template.cpp',
  'renderer.cpp',
  'template.cpp',
  'url_template.cpp',
)
