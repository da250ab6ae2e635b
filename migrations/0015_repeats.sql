-- An event with `repeat` gets its next `deliver_at` as it goes. `last_time` is the latest time that it has gone for, and
-- `round` goes into its id, and rises when a correction of the calendar takes times back.
ALTER TABLE scheduled ADD COLUMN repeat TEXT;
ALTER TABLE scheduled ADD COLUMN tz TEXT;
ALTER TABLE scheduled ADD COLUMN report TEXT;
ALTER TABLE scheduled ADD COLUMN from_file INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scheduled ADD COLUMN last_time INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scheduled ADD COLUMN round INTEGER NOT NULL DEFAULT 0;
CREATE INDEX scheduled_repeats ON scheduled (id) WHERE repeat IS NOT NULL;
CREATE INDEX scheduled_reports ON scheduled (alarm) WHERE report IS NOT NULL;

-- Where the last report under a key ended. It held the records that were created up to `seq`, which the outbox reached
-- by the box time `at`, and its `to` was `time`.
CREATE TABLE report_cuts (
  key TEXT NOT NULL,
  collection TEXT NOT NULL,
  seq INTEGER NOT NULL,
  at INTEGER NOT NULL,
  time INTEGER NOT NULL,
  PRIMARY KEY (key, collection)
) WITHOUT ROWID;
