-- The latest erasures, oldest first, so that a restore can apply them again. `digest` stands for the lineage and the
-- subject, and `notice` is the seq of the first notice. A restore also reads rows where no sum vouches for them, so each
-- has a checksum. `src/store/migrations` fills it from the notices that are retained.
CREATE TABLE erased (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL,
  notice INTEGER NOT NULL,
  checksum INTEGER NOT NULL
);

-- `erasures.stage` is 2 for one that a restore has found undone. It has no notice yet, and its `seq` is below zero.

-- This history gave no seq between the two. Whoever holds one has it from a history that was lost.
CREATE TABLE jumps (
  to_seq INTEGER PRIMARY KEY,
  from_seq INTEGER NOT NULL
);

-- The last pruned event of each collection's records. The row `*` stands for every collection.
CREATE TABLE pruned_collections (
  collection TEXT PRIMARY KEY,
  through_seq INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO pruned_collections SELECT '*', value FROM counters WHERE name = 'pruned_through';

-- `counters` also holds `sequence/*`, where a sequence starts that has no counter of its own, and `withdraws_at_start`,
-- which is 1 until the erasures that a restore found are withdrawn.
