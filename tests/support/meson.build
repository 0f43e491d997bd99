support_sources += files('test.c')
