sources += files(
  'bounds.c', 'build.c', 'call.c', 'encoding.c', 'evaluator.c', 'expr.c', 'format.c', 'function.c',
  'fuse.c', 'key.c', 'membership.c', 'moment.c', 'resolve.c', 'simplify.c', 'stride.c', 'traits.c',
  # The function table.
  'cast_functions.c', 'comparison.c', 'containment.c', 'display_functions.c', 'float_functions.c',
  'inet_functions.c', 'integer_functions.c', 'numeric_functions.c', 'pattern_functions.c',
  'text_functions.c', 'time_arithmetic.c', 'time_buckets.c', 'time_fields.c')
