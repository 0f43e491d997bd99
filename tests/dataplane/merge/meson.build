unit_tests += {'merge': files('merge_test.c', '../group/model.c', '../group/table.c')}
