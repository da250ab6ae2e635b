-- For a mirror: the later changes that were merged into a discarded delivery end at `through_seq`.
ALTER TABLE settled ADD COLUMN through_seq INTEGER;
CREATE INDEX settled_merged ON settled (destination, through_seq) WHERE through_seq IS NOT NULL;

-- `subject` is set if the event is about a record. The letter is `superseded` by a later version of that record.
ALTER TABLE dead_letters ADD COLUMN subject TEXT;
ALTER TABLE dead_letters ADD COLUMN superseded INTEGER NOT NULL DEFAULT 0;
UPDATE dead_letters SET subject = (SELECT subject FROM outbox WHERE seq = event_seq AND about_record);
CREATE INDEX dead_letters_by_subject ON dead_letters (destination, subject, event_seq) WHERE NOT superseded;

CREATE INDEX erasures_by_subject ON erasures (subject);

-- Without ordering, an erasure's notices now share a group by their subject, in place of one each.
INSERT OR IGNORE INTO heads
SELECT destination, char(2) || event.subject, floor, attempts, tries, batch_max, due, heads.sink_state
FROM heads JOIN outbox entry ON entry.seq = floor JOIN outbox event ON event.seq = coalesce(entry.ref, entry.seq)
WHERE group_key IN (char(1) || floor, char(2, 1) || floor) AND event.body LIKE '%,"erased":true,"data":{}}'
ORDER BY floor;

-- A destination's words are kept in the queue alone, where an erasure finds them.
UPDATE notes SET value = CAST(json_set(CAST(value AS TEXT), '$.error', '') AS BLOB)
WHERE key = 'lane.health' AND json_valid(CAST(value AS TEXT));
UPDATE alerts SET detail = destination || ' is failing' WHERE name = 'destination_failing';
-- `src/store/migrations` does the same for the alerts' events, which have checksums.

-- Meilisearch's settings are applied once more, and noted with what takes them back.
UPDATE notes SET value = CAST(json_remove(CAST(value AS TEXT), '$.settings_digest') AS BLOB)
WHERE instr(CAST(value AS TEXT), '"settings_digest":') AND json_valid(CAST(value AS TEXT));
