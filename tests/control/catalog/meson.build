unit_tests += {'catalog': files('catalog_test.c')}
