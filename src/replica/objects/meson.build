sources += files(
  'chunk_chain.cpp',
  'codec.cpp',
  'folder_store.cpp',
  'location.cpp',
  'mount_watch.cpp',
  's3_client.cpp',
  's3_listing.cpp',
  's3_login.cpp',
  's3_store.cpp',
  'xml.cpp',
)
