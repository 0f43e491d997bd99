sources += files(
  # What is kept, and the queries on it.
  'clock.c', 'definition.c', 'grouping.c', 'ledger.c', 'panes.c', 'tables.c', 'wanted.c',
  # Keeping it current.
  'advance.c', 'backoff.c', 'merging.c', 'probes.c', 'standing.c', 'supply.c', 'tidying.c',
  'upkeep.c',
  # Reading it.
  'reading.c', 'status.c')
