sources += files(
  'eraser.cpp',
  'in_idempotency_keys.cpp',
  'in_indexes.cpp',
  'in_mirrors.cpp',
  'in_outbox.cpp',
  'in_queue.cpp',
)
