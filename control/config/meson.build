sources += files(
  'config.c',
  'host_check.c',
  'setting.c',
)
libraries += dependency('inih')
