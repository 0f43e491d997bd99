unit_tests += {'spill': files('spill_test.c')}
unit_tests += {'input': files('input_test.c')}
