sources += files('identity.c', 'node.c', 'service.c', 'task.c')
