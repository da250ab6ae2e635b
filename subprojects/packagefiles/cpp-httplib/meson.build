# Header only. Upstream's build would switch on whatever compression it finds.
project('cpp-httplib', 'cpp', version: '0.43.2')
httplib = declare_dependency(include_directories: include_directories('.', is_system: true))
