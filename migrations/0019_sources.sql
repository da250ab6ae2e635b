-- `spec` is sealed as a destination's is. `made` is random, and tells a source from an earlier one of its name.
-- `paused` holds the reason, or is empty. A kind's own state is in `properties`, as `source/NAME`.
CREATE TABLE sources (
  name TEXT PRIMARY KEY,
  made INTEGER NOT NULL,
  spec TEXT NOT NULL,
  from_file INTEGER NOT NULL,
  paused TEXT NOT NULL
) WITHOUT ROWID;

-- Messages that could not be stored. `subject` is the record that each was to be, where that is known, and `seq` is
-- where the outbox stood when it came. `digest` is its key in `seen_messages`, or empty. `is_outdated` says
-- that its record has been removed since. A row of no `bytes` is no message: its `attempts` counts dropped ones.
CREATE TABLE failed_messages (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  source TEXT NOT NULL,
  subject TEXT,
  seq INTEGER NOT NULL,
  received_at INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  code TEXT NOT NULL,
  reason TEXT NOT NULL,
  digest BLOB NOT NULL,
  bytes INTEGER NOT NULL,
  details TEXT NOT NULL,
  body BLOB NOT NULL,
  is_outdated INTEGER NOT NULL
);
CREATE INDEX failed_messages_by_source ON failed_messages (source, id, bytes);
CREATE INDEX failed_messages_by_subject ON failed_messages (subject);

-- What tells a repeat. It has no index by time, since each message would pay for one.
CREATE TABLE seen_messages (
  digest BLOB PRIMARY KEY,
  at INTEGER NOT NULL,
  checksum INTEGER NOT NULL
) WITHOUT ROWID;
