unit_tests += {
  'link': files('link_test.c') + stream_pattern,
  'host': files('host_test.c'),
}
