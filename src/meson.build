sources_root = include_directories('.')

fmt = dependency('fmt')
sqlite = dependency('sqlite3', version: '>=3.40')
rocksdb = dependency('rocksdb', include_type: 'system')
curl = dependency('libcurl', version: '>=7.88')
openssl = dependency('openssl', version: '>=3.0')

if import('fs').exists('../.deps/httplib/include/httplib.h')
  # Not the folder itself: a conda environment may hold other libraries' headers too.
  httplib = declare_dependency(include_directories: include_directories('../.deps/include', is_system: true))
else
  httplib = subproject('cpp-httplib').get_variable('httplib')
endif

libraries = [
  dependency('threads'),
  fmt,
  sqlite,
  rocksdb,
  curl,
  openssl,
  httplib,
  dependency('spdlog'),
  dependency('nlohmann_json'),
  dependency('CLI11'),
  dependency('tomlplusplus'),
  dependency('rdkafka', version: '>=2.0'),
  meson.get_compiler('cpp').find_library('csv', has_headers: 'csv.h'),
]

configure_file(output: 'version.h', configuration: {'OUTBOXD_VERSION': '"@0@"'.format(meson.project_version())})

sources = [migrations, page]
foreach folder : ['base', 'domain', 'store', 'queue', 'net', 'sinks', 'dispatch', 'api', 'app']
  subdir(folder)
endforeach

# Compiled once, for the program and the tests.
product = declare_dependency(
  link_with: static_library('outboxd', sources, cpp_pch: '../tests/support/precompiled.hpp', include_directories: sources_root, dependencies: libraries),
  include_directories: sources_root,
  dependencies: libraries,
)
