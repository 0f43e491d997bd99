subdir('replay')
subdir('cli')
subdir('bench')
