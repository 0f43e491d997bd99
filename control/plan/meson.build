sources += files('defer.c', 'explain.c', 'flow.c', 'group.c', 'join.c', 'planner.c', 'related.c', 'unmatched.c')
