sources += files(
  'accumulator.c', 'block.c', 'carry.c', 'cell.c', 'comoments.c', 'exact.c', 'filters.c',
  'formulas.c', 'gram.c', 'groups.c', 'linalg.c', 'matmul.c', 'moments.c', 'pairs.c', 'panel.c',
  'quantiles.c', 'reducer.c', 'sliding_median.c', 'strips.c', 'window.c', 'words.c')
