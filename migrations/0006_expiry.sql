-- One row for each collection with `expire_after`; `collection` is null once that is taken away, until its lifetimes
-- are removed. The collection's own time is box time plus `time_off`. `calendar_lead` is how far the calendar was ahead
-- of box time when last seen. The records past the id `built_through` may lack a lifetime; it is null once none does.
CREATE TABLE expiries (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  collection TEXT UNIQUE,
  time_off INTEGER NOT NULL,
  calendar_lead INTEGER NOT NULL,
  built_through TEXT
);

-- When each record of such a collection was last written, by the collection's own time.
CREATE TABLE lifetimes (
  expiry INTEGER NOT NULL,
  record_id TEXT NOT NULL,
  began INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  PRIMARY KEY (expiry, record_id)
) WITHOUT ROWID;
CREATE INDEX lifetimes_by_age ON lifetimes (expiry, began);

-- Erasures under way. `seq` is that of the notice, and all that came before it goes. `stage` is 0 until no row holds
-- the record's values, and then 1 until no file does.
CREATE TABLE erasures (
  seq INTEGER PRIMARY KEY,
  subject TEXT NOT NULL,
  stage INTEGER NOT NULL
);
