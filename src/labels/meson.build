sources += files('attributes.c', 'calendar.c', 'conventions.c', 'missing.c', 'pyramid.c')
