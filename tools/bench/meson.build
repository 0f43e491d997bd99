rule_sources = files('rules.c')
executable('planning', files('planners.c', 'planning.c') + rule_sources, dependencies: core)
