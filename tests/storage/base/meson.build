unit_tests += {'base': files('base_test.c')}
unit_tests += {'size': files('size_test.c')}
