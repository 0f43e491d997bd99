# Programs that drive the weir program, as name: files.
e2e_tests = {}
foreach name : ['cluster_answers', 'cluster_faults', 'cluster_up', 'migration', 'placement', 'replay']
  e2e_tests += {name: files(name + '_test.c', 'members.c')}
endforeach
e2e_tests += {'clients': files('clients_test.c'), 'shell': files('shell_test.c')}
e2e_tests += {'copy_rules': files('copy_rules_test.c'), 'load': files('load_test.c')}
e2e_tests += {'full_spill_disk': files('full_spill_disk_test.c', 'members.c')}
e2e_tests += {'collect': files('collect_test.c', 'members.c'), 'flows': files('flows_test.c')}
e2e_tests += {'failover': files('failover_test.c', 'members.c')}
e2e_tests += {'shards': files('shards_test.c', 'members.c')}
e2e_tests += {'sharing': files('sharing_test.c')}
e2e_tests += {'backup': files('backup_test.c', 'members.c')}
e2e_tests += {'maintenance': files('maintenance_test.c', 'members.c')}
e2e_tests += {'formats': files('formats_test.c')}
e2e_tests += {'known_faults': files('known_faults_test.c', 'members.c')}
e2e_tests += {'limits': files('limits_test.c')}
e2e_tests += {'object_store': files('object_store_test.c', 'members.c')}
e2e_tests += {'operations': files('operations_test.c', 'members.c')}
e2e_tests += {'sql_model': files('model.c', 'model_test.c')}
e2e_tests += {'standing': files('standing_test.c', 'members.c')}
e2e_tests += {'standing_random': files('standing_random_test.c', 'members.c')}
e2e_tests += {'unsupported': files('unsupported_test.c')}

subdir('manual')
subdir('skipping')
subdir('sql')

e2e_libraries = [support, dependency('libpq'), dependency('sqlite3')]
harness = declare_dependency(
  link_with: static_library('harness', 'harness.c', dependencies: e2e_libraries,
    c_args: '-DWEIR_PROGRAM="@0@"'.format(weir.full_path())),
  dependencies: e2e_libraries)

foreach name, test_sources : e2e_tests
  test(name, executable(name + '_test', test_sources, dependencies: harness),
    suite: 'e2e', depends: weir, timeout: 300, workdir: meson.project_source_root())
endforeach

# The sanitizers' own memory is past any limit.
if not sanitized
  test('memory_limit', find_program('memory-limit'), args: [weir, '6000000', '1000000', '128', '1'],
    suite: 'e2e', timeout: 300)
endif
