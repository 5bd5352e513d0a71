sources += files('storage.c')
