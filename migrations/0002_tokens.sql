-- `digest` is the token's SHA-256. A token is 192 random bits, so a slow hash would add nothing.
CREATE TABLE tokens (
  name TEXT PRIMARY KEY,
  scope TEXT NOT NULL CHECK (scope IN ('read', 'write', 'admin')),
  digest BLOB NOT NULL,
  created_at INTEGER NOT NULL
) WITHOUT ROWID;
