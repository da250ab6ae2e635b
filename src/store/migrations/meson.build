sources += files(
  'as_if_upgraded.cpp',
  'destination_forms.cpp',
  'first_checksums.cpp',
)
