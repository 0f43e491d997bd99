sources += files('explain.c', 'flow.c', 'group.c', 'join.c', 'planner.c', 'related.c', 'unmatched.c')
