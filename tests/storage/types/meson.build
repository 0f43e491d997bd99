unit_tests += {
  'types_builder': files('builder_test.c'),
  'types_postgres': files('postgres_test.c'),
  'types_value': files('value_test.c'),
}
