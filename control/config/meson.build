sources += files('config.c', 'setting.c')
libraries += dependency('inih')
