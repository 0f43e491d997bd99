unit_tests += {
  'expr_build': files('build_test.c'),
  'expr_model': files('model_test.c', 'entries.c'),
  'expr_postgres': files('postgres_test.c', 'entries.c'),
}
