rule_sources = files('rules.c')
executable('planning', files('planners.c', 'planning.c') + rule_sources, dependencies: core)
executable('weir-unshared', cli_main, 'unshared.c', dependencies: cli, build_by_default: false,
  link_args: ['-Wl,--wrap=global_plan_add', '-Wl,--wrap=global_plan_states'])
executable('weir-baselines', cli_main, 'baselines.c', 'paced_merge.c', 'plain_merge.c',
  dependencies: cli, build_by_default: false, link_args: ['-Wl,--wrap=merge_create'])
