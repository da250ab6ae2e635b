sources += files(
  'alerts.cpp',
  'counters.cpp',
  'damage.cpp',
  'dead_letters.cpp',
  'deleted_destinations.cpp',
  'destinations.cpp',
  'erasures.cpp',
  'idempotency_keys.cpp',
  'outbox.cpp',
  'progress.cpp',
  'records.cpp',
  'sealed_secrets.cpp',
)
