sources += files(
  'body_gate.cpp',
  'head_gate.cpp',
  'http_protocol.cpp',
  'incoming_request.cpp',
  'memory_budget.cpp',
  'request_head.cpp',
)

# The system's if it is new enough, else what ./dev has taken from conda-forge, else the source by its wrap.
compiler = meson.get_compiler('cpp')
system_httplib = '0'
if compiler.has_header('httplib.h')
  system_httplib = compiler.get_define('CPPHTTPLIB_VERSION', prefix: '#include <httplib.h>').strip('"')
endif
if system_httplib.version_compare('>=0.43.2')
  # Some systems compile it into a library, and others leave it a header.
  libraries += dependency('cpp-httplib', required: false, allow_fallback: false)
elif import('fs').exists(meson.project_source_root() / '.deps/include/httplib.h')
  libraries += declare_dependency(include_directories: include_directories('../../../.deps/include', is_system: true))
else
  libraries += subproject('cpp-httplib').get_variable('httplib')
endif
