-- Columns named `at`, `due` or `until` hold box time, and the other times hold Unix time, all in milliseconds.

-- Everything that changes with most commits shares this table, and so one page: `last_seq`, `last_event_time`,
-- `box_time`, `events_bytes`, `pruned_through`, `queue_token`, `journal_through`, and `records/COLLECTION`.
CREATE TABLE counters (
  name TEXT PRIMARY KEY,
  value INTEGER NOT NULL
) WITHOUT ROWID;

-- `history` and `source`.
CREATE TABLE properties (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

-- Rows are appended and only the small index is scattered, which dirties fewer pages than clustering by id would.
CREATE TABLE records (
  collection TEXT NOT NULL,
  id TEXT NOT NULL,
  seq INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (collection, id)
);

-- `seq` comes from the counter: left to itself, SQLite would start again at 1 once the table is empty.
-- A row with `target` is for that destination alone. A row with `ref` carries the event of that earlier row.
CREATE TABLE outbox (
  seq INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  timestamp INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  target INTEGER,
  ref INTEGER,
  about_record INTEGER,
  type TEXT,
  subject TEXT,
  traceparent TEXT,
  body TEXT,
  sink_state BLOB
);
CREATE INDEX outbox_by_ref ON outbox (ref) WHERE ref IS NOT NULL;

CREATE TABLE idempotency_keys (
  key TEXT NOT NULL UNIQUE,
  fingerprint BLOB NOT NULL,
  at INTEGER NOT NULL,
  receipts TEXT NOT NULL
);

CREATE TABLE destinations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  spec TEXT NOT NULL,
  from_file INTEGER NOT NULL,
  retiring_secret TEXT,
  retiring_until INTEGER
);

-- An entry is matched by the filter of its time.
CREATE TABLE filters (
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  from_seq INTEGER NOT NULL,
  filter TEXT NOT NULL,
  PRIMARY KEY (destination, from_seq)
) WITHOUT ROWID;

-- An entry is owed if its seq is at least its group's `held.floor`, or at least `progress.frontier` where the group
-- has no row, unless `settled` or `discarded_spans` holds it.
CREATE TABLE progress (
  destination INTEGER PRIMARY KEY REFERENCES destinations ON DELETE CASCADE,
  frontier INTEGER NOT NULL,
  delivered INTEGER NOT NULL DEFAULT 0,
  dead INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE held (
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  group_key TEXT NOT NULL,
  floor INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  tries INTEGER NOT NULL,
  batch_max INTEGER NOT NULL,
  due INTEGER NOT NULL,
  sink_state BLOB NOT NULL,
  PRIMARY KEY (destination, group_key)
) WITHOUT ROWID;

-- Entries that were discarded, or that ended ahead of their turn.
CREATE TABLE settled (
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  discarded INTEGER NOT NULL,
  PRIMARY KEY (seq, destination)
) WITHOUT ROWID;

-- All that was still owed within the span was discarded.
CREATE TABLE discarded_spans (
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  first_seq INTEGER NOT NULL,
  last_seq INTEGER NOT NULL,
  PRIMARY KEY (destination, first_seq)
) WITHOUT ROWID;

CREATE TABLE notes (
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  key TEXT NOT NULL,
  value BLOB NOT NULL,
  PRIMARY KEY (destination, key)
) WITHOUT ROWID;

-- For an index, one letter stands for every change to `group_key` from `entry_seq` to `through_seq`.
CREATE TABLE dead_letters (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  destination INTEGER NOT NULL REFERENCES destinations ON DELETE CASCADE,
  entry_seq INTEGER NOT NULL,
  event_seq INTEGER NOT NULL,
  through_seq INTEGER NOT NULL,
  group_key TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  last_error TEXT NOT NULL,
  dead_at INTEGER NOT NULL,
  sink_state BLOB NOT NULL,
  UNIQUE (event_seq, destination, entry_seq)
);
CREATE INDEX dead_letters_by_group ON dead_letters (destination, group_key);

CREATE TRIGGER count_dead_letter AFTER INSERT ON dead_letters BEGIN
  UPDATE progress SET dead = dead + 1 WHERE destination = new.destination;
END;
CREATE TRIGGER uncount_dead_letter AFTER DELETE ON dead_letters BEGIN
  UPDATE progress SET dead = dead - 1 WHERE destination = old.destination;
END;

-- A backfill under way, and the last record that it has passed.
CREATE TABLE backfills (
  destination INTEGER PRIMARY KEY REFERENCES destinations ON DELETE CASCADE,
  collection TEXT NOT NULL,
  record_id TEXT NOT NULL,
  done INTEGER NOT NULL,
  total INTEGER NOT NULL
);

-- Alerts whose `raised` event has no `cleared` event yet. `destination` is a name, or empty.
CREATE TABLE alerts (
  name TEXT NOT NULL,
  destination TEXT NOT NULL,
  detail TEXT NOT NULL,
  since INTEGER NOT NULL,
  PRIMARY KEY (name, destination)
) WITHOUT ROWID;
