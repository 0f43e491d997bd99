sources += files('ring.c', 'spill.c')
libraries += [dependency('liburing'), dependency('libisal')]
sources += files('file.c', 'store.c', 'store_folder.c')
sources += files('content.c', 'decompress.c', 'input_file.c', 'input_list.c', 'source.c')
libraries += dependency('libzstd')
