unit_tests += {'catalog': files('catalog_test.c')}
unit_tests += {'catalog_schema': files('schema_test.c')}
