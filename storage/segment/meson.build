sources += files(
  'bitpack.c',
  'chunk_decode.c',
  'chunk_encode.c',
  'codec.c',
  'draft.c',
  'folder.c',
  'info.c',
  'packed.c',
  'reader.c',
  'scan.c',
  'writer.c',
)
libraries += dependency('liblz4')
