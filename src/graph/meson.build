sources += files('arithmetic.c', 'graph.c', 'mapping.c', 'views.c')
