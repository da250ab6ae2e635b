sources += files(
  'ca_bundle.cpp',
  'egress.cpp',
  'http.cpp',
  'network.cpp',
  'smtp.cpp',
  'smtp_dialogue.cpp',
  'transfer.cpp',
  'url.cpp',
)
