subdir('cli')
subdir('packaging')
