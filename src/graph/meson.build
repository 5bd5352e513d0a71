sources += files('arithmetic.c', 'graph.c', 'mapping.c', 'matrices.c', 'views.c', 'windows.c')
