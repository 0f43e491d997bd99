unit_tests += {'balance': files('balance_test.c')}
