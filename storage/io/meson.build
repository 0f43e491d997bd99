sources += files(
  'content.c',
  'decompress.c',
  'file.c',
  'input_file.c',
  'input_list.c',
  'ring.c',
  'source.c',
  'spill.c',
  'store.c',
  'store_folder.c',
)
libraries += [dependency('libisal'), dependency('liburing'), dependency('libzstd')]
