unit_tests += {'bitpack': files('bitpack_test.c')}
