# The status page: bundled by esbuild, then compiled into the binary.
page_bundle = custom_target(
  input: 'main.tsx',
  output: ['main.js', 'main.css', 'inter-latin-wght-normal.woff2', 'licences.txt'],
  depfile: 'main.d',
  command: [find_program('node'), files('bundle.js'), '@INPUT@', '@OUTDIR@', '@DEPFILE@'],
)

page = custom_target(
  input: ['index.html', 'icon.svg', page_bundle],
  output: 'page_files.cpp',
  command: [embed, 'page_files', '@OUTPUT@', '@INPUT@'],
)
