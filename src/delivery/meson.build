sources += files(
  'backfill.cpp',
  'discards.cpp',
  'dispatcher.cpp',
  'lanes.cpp',
  'lookup.cpp',
  'mirror_feed.cpp',
  'progress_saver.cpp',
  'queue_keeper.cpp',
  'queue_opening.cpp',
  'record_walk.cpp',
  'relay.cpp',
  'retention.cpp',
  'roster.cpp',
  'steering.cpp',
  'view.cpp',
  'watches.cpp',
)

subdir('actions')
subdir('lane')
subdir('policy')
subdir('queue')
