-- The records past the rowid `filed_through` may lack a lifetime, and are given one by their `updated_at`.
ALTER TABLE expiries ADD COLUMN filed_through INTEGER NOT NULL DEFAULT 0;
UPDATE expiries SET filed_through = coalesce((SELECT max(rowid) FROM records), 0) WHERE built_through IS NULL;
ALTER TABLE expiries DROP COLUMN built_through;
