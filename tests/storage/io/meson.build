unit_tests += {'spill': files('spill_test.c')}
