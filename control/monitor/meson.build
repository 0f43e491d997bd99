sources += files(
  'access.c',
  'callers.c',
  'health.c',
  'metrics.c',
  'monitor.c',
  'page.c',
  'peer.c',
  'sample.c',
  'status.c',
)
foreach asset : ['page.css', 'page.html', 'page.js']
  sources += custom_target(input: asset, output: asset + '.bytes.h', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach
libraries += [dependency('libevent'), dependency('libevent_openssl')]
