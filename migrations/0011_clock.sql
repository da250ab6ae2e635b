-- What the box has known of the calendar, one row for each `Period` of `src/base/timeline.hpp`. `began` and
-- `unsettled_since` are box time, and the other numbers milliseconds.
CREATE TABLE periods (
  began INTEGER PRIMARY KEY,
  starts_run INTEGER NOT NULL,
  calendar INTEGER NOT NULL,
  stamped INTEGER NOT NULL,
  corrected INTEGER NOT NULL,
  unsettled INTEGER NOT NULL,
  unsettled_since INTEGER NOT NULL,
  leap INTEGER NOT NULL,
  advanced INTEGER NOT NULL
);
-- The last entry whose time can be true tells where the calendar stood. If others follow, their run did not know.
WITH known AS (
  SELECT seq, at, max(timestamp - at,
                      coalesce((SELECT max(calendar_lead) FROM expiries WHERE calendar_lead < 3e12), 0)) AS lead
  FROM outbox WHERE timestamp BETWEEN unixepoch('2026-12-25') * 1000 AND 3e12 ORDER BY seq DESC LIMIT 1)
INSERT INTO periods
SELECT at, 1, lead, lead, lead, 0, 0, 0, lead FROM known
UNION ALL SELECT at + 1, 1, 0, lead, lead, 0, 0, 0, lead FROM known WHERE seq < (SELECT max(seq) FROM outbox);

-- `shift` is how far the times of its lifetimes are ahead of box time.
ALTER TABLE expiries DROP COLUMN calendar_lead;
ALTER TABLE expiries RENAME COLUMN time_off TO shift;

-- An event was scheduled at the box time `at`, by a delay or else for `deliver_at`. It is looked at once the timeline's
-- alarm time reaches `alarm`. `nonce` goes into its id.
ALTER TABLE scheduled ADD COLUMN at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scheduled ADD COLUMN is_delay INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scheduled ADD COLUMN nonce INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scheduled ADD COLUMN alarm INTEGER NOT NULL DEFAULT 0;
UPDATE scheduled SET alarm = deliver_at;
-- Under a calendar that cannot have been true, only the distance between the two times meant anything.
UPDATE scheduled SET is_delay = 1, alarm = 0, at = coalesce((SELECT value FROM counters WHERE name = 'box_time'), 0)
WHERE deliver_at < unixepoch('2026-12-25') * 1000 AND created_at < unixepoch('2000-01-01') * 1000
   OR created_at > 3e12 AND deliver_at > 3e12;
CREATE INDEX scheduled_by_alarm ON scheduled (alarm);

-- Finds the events that were scheduled. Their ids, which start `evt_z`, carry no seq.
CREATE INDEX outbox_by_id ON outbox (substr(body, 8, 28)) WHERE substr(body, 12, 1) = 'z';
