sources += files(
  'egress.cpp',
  'http.cpp',
  'network.cpp',
  'smtp.cpp',
  'smtp_dialogue.cpp',
  'transfer.cpp',
  'url.cpp',
)
