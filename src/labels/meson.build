sources += files('attributes.c', 'calendar.c', 'conventions.c', 'date.c', 'missing.c', 'pyramid.c')
