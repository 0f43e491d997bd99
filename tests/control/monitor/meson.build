unit_tests += {'monitor': files('monitor_test.c', '../server/fixture.c')}
