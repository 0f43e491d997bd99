sources += files(
  'clients.c',
  'connection.c',
  'copy.c',
  'extended.c',
  'introspection.c',
  'listener.c',
  'login.c',
  'parameter.c',
  'portal.c',
  'prepared.c',
  'reply.c',
  'scram.c',
  'server.c',
  'tls.c',
  'wire.c',
)
libraries += dependency('openssl')
