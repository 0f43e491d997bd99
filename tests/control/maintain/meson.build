unit_tests += {
  'compaction': files('compaction_test.c'),
  'file_faults': files('../coordinator/client.c', 'disk.c', 'file_faults_test.c'),
  'table_health': files('../coordinator/client.c', 'table_health_test.c'),
}
