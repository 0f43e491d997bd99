exec_rig = files('draft.c', 'rig.c', 'rows.c')
unit_tests += {
  'exec_plan': files('plan_test.c', 'model.c') + exec_rig,
  'execution': files('execution_test.c') + exec_rig,
}
