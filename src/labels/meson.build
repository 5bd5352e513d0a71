sources += files('attributes.c', 'calendar.c', 'conventions.c')
