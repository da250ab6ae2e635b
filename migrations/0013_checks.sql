-- The table sums leave `counters`, whose one page most commits write. `is_doubted` is set once a row that was already
-- damaged has been changed or removed.
CREATE TABLE sums (
  name TEXT PRIMARY KEY,
  sum INTEGER NOT NULL,
  is_doubted INTEGER NOT NULL
) WITHOUT ROWID;
INSERT OR IGNORE INTO sums SELECT substr(name, 5), value, 0 FROM counters WHERE name GLOB 'sum/*';
DELETE FROM counters WHERE name GLOB 'sum/*';

-- Nothing compared indexes and lifetimes with the records so far. The next start does, before it takes a write.
INSERT INTO counters SELECT 'indexes_unproved', 1 FROM collections LIMIT 1;

-- `spare` is the value again, and `checksum` is the value plus a hash of the name. `src/store/migrations` fills them in,
-- and gives `spares` a digest of each row of the summed tables that have no spare copies.
ALTER TABLE counters ADD COLUMN spare INTEGER;
ALTER TABLE counters ADD COLUMN checksum INTEGER;

-- Pruning raises `removed_through` itself, with its spare and its checksum.
DROP TRIGGER note_removed_entry;

-- Its checksums now cover `at`. Any migration breaks the change log, so its rows are of no use.
DELETE FROM change_log;
