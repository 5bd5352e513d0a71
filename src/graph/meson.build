sources += files('arithmetic.c', 'graph.c', 'groups.c', 'mapping.c', 'matrices.c', 'views.c', 'windows.c')
