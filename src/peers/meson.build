sources += files(
  'batch.cpp',
  'claim.cpp',
  'holdings.cpp',
  'peer.cpp',
  'peers.cpp',
  'report.cpp',
  'reports.cpp',
  'run.cpp',
)
