-- These are null unless the record is a copy of another box's. `owner_seq` is its version there, and `arrived_seq` is
-- the entry with which it came.
ALTER TABLE records ADD COLUMN source TEXT;
ALTER TABLE records ADD COLUMN owner_seq INTEGER;
ALTER TABLE records ADD COLUMN arrived_seq INTEGER;

-- `counters` also holds `arrived/COLLECTION`: not zero once it has had a record with another box's times.

-- The boxes that report to this one, by their token's name. `src/peers/peer.cpp` reads both.
CREATE TABLE peers (
  name TEXT PRIMARY KEY,
  state TEXT NOT NULL,
  sighting TEXT NOT NULL
) WITHOUT ROWID;

-- The collections that each mirrors here. A batch with a number below `batch` is late, and `via` lists the boxes that
-- the records come through.
CREATE TABLE peer_collections (
  collection TEXT NOT NULL,
  peer TEXT NOT NULL,
  batch INTEGER NOT NULL,
  via TEXT NOT NULL,
  PRIMARY KEY (collection, peer)
) WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS erased_by_digest ON erased (digest);

-- `@source` used to be a field of the data. An index on it stays one.
UPDATE record_indexes SET terms = replace(replace(terms, '"@source"', '".@source"'), '"-@source"', '"-.@source"')
WHERE instr(terms, '@source"');
UPDATE collections SET settings = json_replace(
  settings,
  '$.indexes', json(replace(replace(settings -> 'indexes', '"@source"', '".@source"'), '"-@source"', '"-.@source"')),
  '$.unique', json(replace(replace(settings -> 'unique', '"@source"', '".@source"'), '"-@source"', '"-.@source"')))
WHERE instr(settings, '@source"') AND json_valid(settings);
