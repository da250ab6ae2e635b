sources += files(
  'record_schema.cpp',
  'schema_reader.cpp',
  'value_rules.cpp',
)

# Valijson's headers as ./dev unpacks them, else the system's.
if import('fs').is_dir(meson.project_source_root() / '.deps/libvalijson-dev/usr/include')
  libraries += declare_dependency(include_directories: include_directories('../../../.deps/libvalijson-dev/usr/include', is_system: true))
else
  meson.get_compiler('cpp').has_header('valijson/validator.hpp', required: true)
endif
