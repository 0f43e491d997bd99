sources += files('explain.c', 'flow.c', 'group.c', 'join.c', 'planner.c', 'unmatched.c')
