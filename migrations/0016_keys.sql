-- Keys in indexes have changed: a time counts as its instant, and a path finds a name that holds a dot.
-- An index that only speeds queries up is built again in the background. A unique one must never be off, so the next
-- start makes it agree with the records before it takes a write; `src/store/migrations.cpp` asks for that.
CREATE TEMP TABLE outdated AS SELECT id, collection, terms FROM record_indexes WHERE NOT is_unique AND state IN (1, 2);
UPDATE record_indexes SET state = 3 WHERE id IN (SELECT id FROM outdated);
INSERT INTO record_indexes (collection, terms, is_unique, state) SELECT collection, terms, 0, 1 FROM outdated ORDER BY id;
DROP TABLE outdated;

-- A build now enters `built` keys in their own order. `built_through` is empty once a build has begun, and null before
-- that or after a repair, which makes it begin again.
UPDATE record_indexes SET built_through = NULL;
