sources += files(
  'arena.c',
  'error.c',
  'job.c',
  'json.c',
  'log.c',
  'memory.c',
  'pace.c',
  'pool.c',
  'size.c',
  'spare_blocks.c',
  'thread.c',
)
