sharing_fixture = files('fixture.c')
unit_tests += {
  'sharing_meaning': files('meaning_test.c') + sharing_fixture,
  'sharing_merging': files('merging_test.c') + sharing_fixture,
  'sharing_plan': files('global_plan_test.c') + sharing_fixture + rule_sources,
}
