unit_tests += {
  'admission': files('admission_test.c'),
  'database': files('client.c', 'database_test.c'),
  'statement': files('client.c', 'statement_test.c'),
}
