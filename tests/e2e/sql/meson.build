e2e_tests += {
  'sql_cases': files('cases_test.c', 'subject.c'),
  'sql_random': files('random_test.c', 'subject.c', 'generator.c'),
  'sql_shards': files('shards_test.c', 'subject.c', 'generator.c'),
  'sql_shared': files('shared_test.c', 'subject.c'),
}
