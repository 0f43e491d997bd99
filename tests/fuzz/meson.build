fuzz_sources = files('control.c', 'frames.c', 'loads.c', 'protocol.c', 'rig.c', 'segments.c',
  'sql.c', 'sql_mutator.c', 'stages.c', 'targets.c', 'texts.c', 'views.c', 'xml.c')
fuzz_sources += files('../../tools/cli/display.c', '../../tools/cli/excerpt.c',
  '../../tools/cli/script.c')
fuzz_link_args = ['-Wl,--wrap=crc32_iscsi,--wrap=scram_authenticate,--wrap=getaddrinfo']

# Every build compiles the fuzzer's entry, and only that of tools/fuzz can link it.
fuzz_library = static_library('fuzz', fuzz_sources, 'fuzzer.c', dependencies: support)

test('fuzz_inputs', executable('inputs_test', 'inputs_test.c', link_with: fuzz_library,
    dependencies: support, link_args: fuzz_link_args),
  suite: 'unit', timeout: 300, workdir: meson.project_source_root())

if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', link_whole: fuzz_library, dependencies: support,
    link_args: fuzz_link_args + ['-fsanitize=fuzzer'])
endif
