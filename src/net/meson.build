sources += files(
  'ca_bundle.cpp',
  'client_identity.cpp',
  'egress.cpp',
  'http.cpp',
  'network.cpp',
  'smtp.cpp',
  'smtp_dialogue.cpp',
  'smtp_replies.cpp',
  'tls_watch.cpp',
  'transfer.cpp',
  'url.cpp',
)
