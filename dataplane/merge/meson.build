sources += files('backlog.c', 'inserter.c', 'merge.c', 'schedule.c')
