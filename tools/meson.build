subdir('replay')
subdir('cli')
