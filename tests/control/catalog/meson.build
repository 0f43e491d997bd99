unit_tests += {'catalog': files('catalog_test.c')}
unit_tests += {'catalog_schema': files('schema_test.c')}
unit_tests += {'leadership': files('leadership_test.c')}
