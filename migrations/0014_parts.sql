-- A row with a `nonce` holds its event in parts, from which the same bytes are rendered whenever it is read. It has no
-- `body`, its id is made of `seq` and `nonce`, and the `type` of a record's event is the first letter of its verb.
-- Earlier rows stay whole until they are pruned.
ALTER TABLE outbox ADD COLUMN nonce INTEGER;
ALTER TABLE outbox ADD COLUMN source TEXT;
ALTER TABLE outbox ADD COLUMN data TEXT;

-- `counters` also holds `tail_through`. The entries past `last_seq` and up to it are not yet in the other counters.
