sources += files(
  'bounds.c', 'builder.c', 'calendar.c', 'decimal.c', 'float.c', 'inet.c', 'integer.c',
  'interval.c', 'interval_input.c', 'modifier.c', 'numeric.c', 'numeric_analysis.c',
  'numeric_arithmetic.c', 'rank.c', 'slice.c', 'spelling.c', 'text.c', 'timestamp.c', 'timestamp_input.c', 'uniform.c', 'value.c', 'zone.c', 'zone_rules.c')
libraries += [dependency('gmp'), dependency('mpfr')]
