sources += files(
  'catalog.c',
  'change.c',
  'claim.c',
  'contents.c',
  'engine.c',
  'garbage.c',
  'members.c',
  'placement.c',
  'schema.c',
  'snapshot.c',
  'turn.c',
)
libraries += dependency('sqlite3')
