sources += files('arena.c', 'error.c', 'job.c', 'log.c', 'memory.c', 'size.c')
