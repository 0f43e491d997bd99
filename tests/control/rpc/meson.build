unit_tests += {'channel': files('channel_test.c'), 'preamble': files('preamble_test.c')}
