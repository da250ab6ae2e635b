# Applied in this order. A released migration is never edited.
migrations = custom_target(
  input: [
    '0001_initial.sql',
    '0002_tokens.sql',
    '0003_checksums.sql',
    '0004_collections.sql',
    '0005_changes.sql',
    '0006_expiry.sql',
    '0007_replica.sql',
    '0008_actions.sql',
    '0009_names.sql',
    '0010_ends.sql',
    '0011_clock.sql',
    '0012_past.sql',
    '0013_checks.sql',
    '0014_parts.sql',
    '0015_repeats.sql',
    '0016_keys.sql',
    '0017_filing.sql',
  ],
  output: 'migration_files.cpp',
  command: [embed, 'migration_files', '@OUTPUT@', '@INPUT@'],
)
