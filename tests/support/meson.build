support_sources += files('test.c')
support_sources += files('postgres.c', 'process.c')
support_sources += files('oracle.c', 'samples.c')
support_sources += files('small_disk.c')
