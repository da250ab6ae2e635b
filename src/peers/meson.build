sources += files(
  'batch.cpp',
  'holdings.cpp',
  'kinship.cpp',
  'peer.cpp',
  'peers.cpp',
  'report.cpp',
  'reports.cpp',
  'run.cpp',
)
