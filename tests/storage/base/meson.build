unit_tests += {'base': files('base_test.c')}
