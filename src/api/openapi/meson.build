openapi = custom_target(
  input: ['paths.yaml', 'components.yaml'],
  output: 'openapi.json',
  command: [find_program('node'), files('convert.js'), meson.project_version(), '@OUTPUT@', '@INPUT@'],
)

sources += custom_target(
  input: openapi,
  output: 'openapi_files.cpp',
  command: [embed, 'openapi_files', '@OUTPUT@', '@INPUT@'],
)
