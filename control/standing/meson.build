sources += files(
  'advance.c', 'clock.c', 'definition.c', 'grouping.c', 'ledger.c', 'merging.c', 'panes.c',
  'probes.c', 'reading.c', 'standing.c', 'supply.c', 'tidying.c', 'upkeep.c', 'wanted.c')
