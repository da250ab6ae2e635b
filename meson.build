project(
  'outboxd',
  'cpp',
  version: '0.3.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2', 'b_staticpic=false', 'b_pch=false'],
)

# Designated initialisers leave the other members at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

embed = find_program('tools/embed')

subdir('migrations')
subdir('web')
subdir('src')

# The C library's allocator is slow under libcurl's and cpp-httplib's many small blocks. The sanitizers bring their own.
allocator = []
if get_option('b_sanitize') == 'none'
  allocator = meson.get_compiler('cpp').find_library('tcmalloc_minimal', static: true)
endif

executable(
  'outboxd',
  'src/cli/main.cpp',
  dependencies: [allocator, product],
  install: true,
)

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
