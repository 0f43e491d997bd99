sources += files('bounds.c', 'builder.c')
