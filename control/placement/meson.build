sources += files('balance.c', 'survey.c')
