sources += files(
  # From text to a tree.
  'limits.c', 'syntax.c', 'tree.c',
  # Bound queries.
  'equality.c', 'exprs.c', 'list.c', 'query.c', 'window.c',
  # Binding expressions.
  'aggregate.c', 'array.c', 'binder.c', 'comparison.c', 'expression.c', 'function.c', 'scope.c',
  'subquery.c', 'window_call.c',
  # Binding queries.
  'from.c', 'group_by.c', 'join.c', 'select.c', 'selection.c', 'set_operation.c',
  # Binding statements.
  'command.c', 'copy.c', 'foreign_server.c', 'foreign_table.c', 'insert.c', 'removal.c',
  'session_command.c', 'table_command.c', 'table_option.c', 'view_command.c')
last_libraries += cc.find_library('pg_query')
