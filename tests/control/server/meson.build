foreach name : ['protocol', 'server']
  test(name, executable(name + '_test', name + '_test.c', 'fixture.c',
      dependencies: [support, dependency('libpq')]),
    suite: 'unit', timeout: 300)
endforeach
