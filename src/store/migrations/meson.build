sources += files(
  'alert_quotes.cpp',
  'as_if_upgraded.cpp',
  'destination_forms.cpp',
  'first_checksums.cpp',
)
