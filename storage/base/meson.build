sources += files('arena.c', 'error.c', 'job.c', 'log.c', 'memory.c', 'pool.c', 'size.c')
