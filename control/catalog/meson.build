sources += files(
  'catalog.c',
  'change.c',
  'claim.c',
  'contents.c',
  'engine.c',
  'garbage.c',
  'ledgers.c',
  'members.c',
  'placement.c',
  'schema.c',
  'snapshot.c',
  'turn.c',
  'views.c',
)
libraries += dependency('sqlite3')
