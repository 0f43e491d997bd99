sources += files(
  'connection.c',
  'copy.c',
  'extended.c',
  'introspection.c',
  'login.c',
  'portal.c',
  'prepared.c',
  'reply.c',
  'roster.c',
  'scram.c',
  'server.c',
  'tls.c',
  'wire.c',
)
libraries += dependency('openssl')
