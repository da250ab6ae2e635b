-- Every head that the queue has filed. Only those that have used up their attempts are held.
ALTER TABLE held RENAME TO heads;

-- The counter that goes with it is `change_log_from`. Any migration breaks the change log, so it has no value to keep.
ALTER TABLE trail RENAME TO change_log;
DELETE FROM counters WHERE name = 'trail_from';

-- The table sums. Only encryption seals.
UPDATE OR REPLACE counters SET name = 'seal/heads' WHERE name = 'seal/held';
UPDATE OR REPLACE counters SET name = 'sum/' || substr(name, 6) WHERE name GLOB 'seal/*';

-- Two steps that SQL cannot take are in `src/store/migrations`. From this format on every row of `records`, `outbox`
-- and `idempotency_keys` has a checksum, and a null is damage. And `properties` holds `destinations_format` once the
-- destinations and their filters are in this format's form, which takes the key if they are sealed.
