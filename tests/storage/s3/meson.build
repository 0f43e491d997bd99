unit_tests += {'s3_client': files('client_test.c'), 's3_store': files('store_test.c')}
unit_tests += {'page_cache': files('page_cache_test.c')}
