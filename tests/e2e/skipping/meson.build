e2e_tests += {
  'skipping_answers': files('answers_test.c', 'sampler.c', '../members.c'),
  'skipping_reads': files('reads_test.c', '../members.c'),
}
