sources += files(
  'bitpack.c',
  'bucket.c',
  'chunk_decode.c',
  'chunk_encode.c',
  'codec.c',
  'draft.c',
  'export.c',
  'folder.c',
  'import.c',
  'info.c',
  'packed.c',
  'pending.c',
  'reader.c',
  'scan.c',
  'writer.c',
)
libraries += dependency('liblz4')
