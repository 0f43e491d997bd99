unit_tests += {'planner': files('planner_test.c') + sql_fixture}
