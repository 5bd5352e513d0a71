sources += files('allowance.c', 'context.c', 'pace.c')
