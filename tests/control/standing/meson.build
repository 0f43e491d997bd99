unit_tests += {'event_clock': files('clock_test.c'), 'tidying': files('tidying_test.c')}
