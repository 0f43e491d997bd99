sources += files('fetch.c', 'identity.c', 'joining.c', 'moves.c', 'node.c', 'service.c', 'task.c')
