unit_tests += {'netflow': files('netflow_test.c', '../ingest/rig.c')}
