-- Of an update: `{"changed":[names],"previous":{old values}}`. With a checksum of its own, the event outlives its loss.
ALTER TABLE outbox ADD COLUMN change TEXT;
ALTER TABLE outbox ADD COLUMN change_checksum INTEGER;

-- `settled.discarded` is above 1 for a delivery that was dropped after its delay, and then says why.

-- Events that enter the outbox at `deliver_at`, which like `created_at` is Unix time. Each leaves in that commit.
CREATE TABLE scheduled (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  deliver_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  type TEXT NOT NULL,
  subject TEXT,
  traceparent TEXT NOT NULL,
  checksum INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX scheduled_by_time ON scheduled (deliver_at);
CREATE INDEX scheduled_by_subject ON scheduled (subject, deliver_at) WHERE subject IS NOT NULL;

-- A second copy of each row of the small tables that the box cannot do without. It is made here so that, with
-- small pages, its root shares a block of the disk with the three indexes above and with none of those tables.
CREATE TABLE spares (
  name TEXT NOT NULL,
  packed BLOB NOT NULL,
  PRIMARY KEY (name, packed)
) WITHOUT ROWID;
