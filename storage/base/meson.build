sources += files('arena.c', 'error.c', 'job.c', 'log.c', 'memory.c', 'pace.c', 'pool.c', 'size.c',
  'spare_blocks.c', 'thread.c')
sources += files('json.c')
