sources += files(
  # From a bound query to its form.
  'encoding.c', 'form.c', 'relation.c', 'sides.c', 'unread.c', 'view_window.c',
  # Comparing expressions.
  'judge.c', 'logic.c', 'probe.c', 'prover.c', 'solver.c', 'term.c', 'value_set.c',
  # The global plan.
  'explain.c', 'feeds.c', 'finishes.c', 'global_plan.c', 'graph.c', 'node.c', 'record.c',
  'signature.c', 'states.c', 'witnesses.c')
# Z3 is loaded on first use, so only its header is needed here.
cc.has_header('z3.h', required: true)
