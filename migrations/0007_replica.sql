-- The keys of the rows that commits have changed, until the replica has those rows. The trail is kept only while
-- `counters` holds `trail_from`, the position up to which the replica has them. `position` counts bytes of `keys`, and
-- is where this piece ends.
CREATE TABLE trail (
  position INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  keys BLOB NOT NULL,
  checksum INTEGER NOT NULL
);

-- How far this box has come with its replica, as JSON. It has one row at most.
CREATE TABLE replica_state (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL
);
