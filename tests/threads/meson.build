# Only in a TSan build: every program gets the stand-ins of glib.c.
wrapped = []
foreach line : import('fs').read('glib.c').split('\n')
  if line.startswith('WRAP(')
    wrapped += '-Wl,--wrap=' + line.split(', ')[1]
  endif
endforeach
libraries += declare_dependency(link_args: wrapped,
  link_with: static_library('threads', 'glib.c', dependencies: dependency('glib-2.0')))
