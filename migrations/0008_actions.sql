-- A record that was written after `through_seq` is left out. Null for no bound.
ALTER TABLE backfills ADD COLUMN through_seq INTEGER;

-- Finds what backfills sent of one record. Ordinary writes have no row in it.
CREATE INDEX outbox_snapshots ON outbox (subject, target) WHERE target IS NOT NULL AND ref IS NULL;

-- The filters that deleted destinations had, so that a trace can still name them. `last_seq` is the last entry that one
-- lived to see.
CREATE TABLE deleted_destinations (
  id INTEGER NOT NULL,
  from_seq INTEGER NOT NULL,
  filter TEXT NOT NULL,
  name TEXT NOT NULL,
  last_seq INTEGER NOT NULL,
  deleted_at INTEGER NOT NULL,
  PRIMARY KEY (id, from_seq)
) WITHOUT ROWID;
