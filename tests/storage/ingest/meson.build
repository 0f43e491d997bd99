unit_tests += {'copy_reader': files('copy_test.c', 'rig.c')}
unit_tests += {'text_file': files('text_file_test.c', 'rig.c')}
unit_tests += {'quick': files('quick_test.c')}
unit_tests += {'record': files('record_test.c')}
unit_tests += {'flow_files': files('flow_files_test.c', 'rig.c')}
