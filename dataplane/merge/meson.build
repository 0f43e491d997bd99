sources += files('backlog.c', 'merge.c', 'schedule.c')
