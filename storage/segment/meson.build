sources += files('bitpack.c')
