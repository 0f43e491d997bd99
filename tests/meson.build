# Each folder adds its programs to `unit_tests`, as name: files.
unit_tests = {}
support_sources = []

subdir('support')

# There are over a hundred programs, which gold links in a fifth of the time.
support = declare_dependency(
  link_args: '-fuse-ld=gold',
  link_with: static_library('support', support_sources,
    dependencies: [core, dependency('cmocka'), dependency('libpq')]),
  dependencies: [core, dependency('cmocka'), dependency('libpq')])

subdir('storage')
subdir('dataplane')
subdir('control')
subdir('tools')
subdir('e2e')
subdir('fuzz')
subdir('network')
subdir('soak')

foreach name, test_sources : unit_tests
  test(name, executable(name + '_test', test_sources, dependencies: support),
    suite: 'unit', timeout: 300, workdir: meson.project_source_root())
endforeach
