sources += files(
  'batch_stream.c',
  'convert.c',
  'copy.c',
  'csv_file.c',
  'decoding.c',
  'feed.c',
  'header.c',
  'infer.c',
  'parallel.c',
  'record.c',
  'spelling.c',
)
