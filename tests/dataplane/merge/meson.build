group_model = files('../group/model.c', '../group/table.c')
unit_tests += {
  'merge': files('merge_test.c') + group_model,
  'merge_threads': files('threads_test.c') + group_model,
}
