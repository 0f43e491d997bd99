e2e_tests += {'manual': files('example.c', 'manual_test.c', 'page.c', 'references.c')}
