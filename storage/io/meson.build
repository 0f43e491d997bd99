sources += files('ring.c', 'spill.c')
libraries += [dependency('liburing'), dependency('libisal')]
sources += files('file.c')
