-- What the box remembers of a mirror that is no search index; `src/store/tables/mirrors.hpp` has the meanings. The
-- `former_` columns are JSON lists.
CREATE TABLE mirrors (
  destination INTEGER PRIMARY KEY REFERENCES destinations ON DELETE CASCADE,
  overruled_through INTEGER NOT NULL,
  foreign_through INTEGER NOT NULL,
  former_collections TEXT NOT NULL,
  former_filters TEXT NOT NULL,
  changed_after INTEGER NOT NULL,
  begun_at INTEGER NOT NULL
);
