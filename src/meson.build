sources_root = include_directories('.')

fmt = dependency('fmt')
sqlite = dependency('sqlite3', version: '>=3.40')
# Linked in, since the shared library alone takes a third of an idle box's memory. The sanitizers know it by its name.
rocksdb = [dependency('rocksdb', include_type: 'system', static: get_option('b_sanitize') == 'none')]
foreach name : ['snappy', 'gflags', 'z', 'bz2', 'lz4', 'zstd']
  rocksdb += meson.get_compiler('cpp').find_library(name)
endforeach
curl = dependency('libcurl', version: '>=7.88')
openssl = dependency('openssl', version: '>=3.0')

libraries = [
  dependency('threads'),
  fmt,
  sqlite,
  rocksdb,
  curl,
  openssl,
  dependency('spdlog'),
  dependency('nlohmann_json'),
  dependency('CLI11'),
  dependency('re2'),
  dependency('absl_time', include_type: 'system', static: true),
  dependency('libsodium'),
  dependency('expat'),
  dependency('libutf8proc'),
  dependency('tomlplusplus'),
  dependency('rdkafka', version: '>=2.0'),
  meson.get_compiler('cpp').find_library('csv', has_headers: 'csv.h'),
]

configure_file(output: 'version.h', configuration: {'OUTBOXD_VERSION': '"@0@"'.format(meson.project_version())})

sources = [migrations, page]
folders = [
  'base',
  'json',
  'sqlite',
  'model',
  'net',
  'store',
  'collections',
  'schedule',
  'sinks',
  'delivery',
  'mirrors',
  'monitoring',
  'erasure',
  'writes',
  'repair',
  'backup',
  'replica',
  'http',
  'auth',
  'sources',
  'peers',
  'files',
  'api',
  'app',
  'cli',
]
foreach folder : folders
  subdir(folder)
endforeach

# Compiled once, for the program and the tests.
product = declare_dependency(
  link_with: static_library('outboxd', sources, cpp_pch: '../tests/support/precompiled.hpp', include_directories: sources_root, dependencies: libraries),
  include_directories: sources_root,
  dependencies: libraries,
)
