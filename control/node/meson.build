sources += files('identity.c', 'moves.c', 'node.c', 'service.c', 'task.c')
