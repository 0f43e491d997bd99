# Only tools/soak runs it. The unit test shows that it can tell right from wrong.
soak_judges = files('history.c', 'question.c', 'rows.c', 'trend.c')
executable('soak', soak_judges, 'client.c', 'gauges.c', 'inquiry.c', 'main.c', 'soak.c',
  'steward.c', 'tables.c', 'upheaval.c', 'views.c', '../e2e/members.c', dependencies: harness)
unit_tests += {'soak_judges': [files('judges_test.c'), soak_judges]}
