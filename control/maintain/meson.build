sources += files('compaction.c', 'retention.c')
