unit_tests += {'bitpack': files('bitpack_test.c')}
unit_tests += {'batch_codec': files('codec_test.c', 'shapes.c')}
unit_tests += {'segment': files('segment_test.c', 'shapes.c')}
unit_tests += {'transfer': files('transfer_test.c')}
unit_tests += {'block_cache': files('cache_test.c')}
