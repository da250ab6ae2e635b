project(
  'outboxd',
  'cpp',
  version: '0.1.0',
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

# The sanitizers bring an allocator of their own.
allocator = []
if get_option('b_sanitize') == 'none'
  allocator = declare_dependency(
    sources: 'src/app/allocator.cpp',
    dependencies: meson.get_compiler('cpp').find_library('jemalloc_pic', static: true),
    link_args: '-Wl,--wrap=clock_gettime,--wrap=pthread_cond_init',
  )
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
