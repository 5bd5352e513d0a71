sources += files('accumulator.c', 'block.c', 'cell.c', 'comoments.c', 'exact.c', 'formulas.c',
                 'gram.c', 'moments.c', 'pairs.c', 'panel.c', 'reducer.c', 'words.c')
sources += files('linalg.c', 'matmul.c')
sources += files('groups.c', 'quantiles.c')

# Windows and filters.
sources += files('carry.c', 'filters.c', 'sliding_median.c', 'strips.c', 'window.c')
