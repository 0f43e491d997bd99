sources += files('bounds.c')
