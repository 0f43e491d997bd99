sql_fixture = files('fixture.c')
unit_tests += {
  'sql_syntax': files('syntax_test.c') + sql_fixture,
  'sql_command': files('command_test.c') + sql_fixture,
}
