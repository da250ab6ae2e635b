-- Null in a row from format 2, until the first scrub reaches it.
ALTER TABLE records ADD COLUMN checksum INTEGER;
ALTER TABLE outbox ADD COLUMN checksum INTEGER;
ALTER TABLE idempotency_keys ADD COLUMN checksum INTEGER;

-- No entry past `removed_through` was removed on purpose, so a gap there is damage, unless it is a jump of seq.
INSERT INTO counters VALUES ('removed_through', coalesce((SELECT value FROM counters WHERE name = 'last_seq'), 0));
CREATE TRIGGER note_removed_entry AFTER DELETE ON outbox BEGIN
  UPDATE counters SET value = old.seq WHERE name = 'removed_through' AND value < old.seq;
END;

-- What was found damaged. `lost` keeps the alert `data_lost` up, and `damaged` the alert `storage_damaged`.
CREATE TABLE damage (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  detail TEXT NOT NULL,
  lost INTEGER NOT NULL,
  damaged INTEGER NOT NULL,
  record TEXT,
  first_seq INTEGER,
  last_seq INTEGER,
  found_at INTEGER NOT NULL
);
