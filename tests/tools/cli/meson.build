foreach name : ['printer', 'script']
  test(name, executable(name + '_test', name + '_test.c', dependencies: [support, cli]),
    suite: 'unit')
endforeach
