sources += files(
  'aggregate.c', 'binder.c', 'command.c', 'comparison.c', 'copy.c', 'equality.c', 'expression.c',
  'foreign_server.c', 'foreign_table.c',
  'from.c', 'function.c', 'group_by.c', 'limits.c', 'query.c', 'removal.c', 'scope.c', 'select.c',
  'selection.c',
  'session_command.c', 'set_operation.c', 'subquery.c', 'syntax.c', 'table_command.c', 'table_option.c',
  'tree.c', 'view_command.c', 'window.c')
last_libraries += cc.find_library('pg_query')
