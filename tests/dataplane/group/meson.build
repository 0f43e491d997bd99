unit_tests += {
  'grouping': files('grouping_test.c', 'model.c', 'table.c'),
  'group_kernels': files('kernels_test.c'),
  'repeat_filter': files('repeat_filter_test.c'),
}
