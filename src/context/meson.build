sources += files('allowance.c', 'context.c')
