sources += files(
  'index_comparison.cpp',
  'inspection.cpp',
  'lost_counters.cpp',
  'lost_entries.cpp',
  'lost_records.cpp',
  'mending.cpp',
  'opening.cpp',
  'repair.cpp',
  'repairs.cpp',
  'salvage.cpp',
  'scrub.cpp',
)
