-- `counters` also holds `catalog_revision`, which changes with `collections` and with an index's state, and
-- `sequence/COLLECTION`.
CREATE TABLE collections (
  name TEXT PRIMARY KEY,
  from_file INTEGER NOT NULL,
  settings TEXT NOT NULL
);

-- `state` is 0 for a unique index on trial, 1 for building, 2 for ready and 3 for dropped. A build has passed `built`
-- records, up to the id `built_through`.
CREATE TABLE record_indexes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  collection TEXT NOT NULL,
  terms TEXT NOT NULL,
  is_unique INTEGER NOT NULL,
  state INTEGER NOT NULL,
  built_through TEXT,
  built INTEGER NOT NULL DEFAULT 0
);

-- SQLite's own indexes on JSON would round numbers, and could not be built in steps.
CREATE TABLE index_entries (
  index_id INTEGER NOT NULL,
  key BLOB NOT NULL,
  record_id TEXT NOT NULL,
  PRIMARY KEY (index_id, key)
) WITHOUT ROWID;

-- A narrow token has a JSON list of rules in `allow`, and the scope `write`.
ALTER TABLE tokens ADD COLUMN allow TEXT;
ALTER TABLE tokens ADD COLUMN expires_at INTEGER;
DELETE FROM counters WHERE name = 'seal/tokens';

CREATE TABLE revoked_tokens (
  digest BLOB PRIMARY KEY
) WITHOUT ROWID;
