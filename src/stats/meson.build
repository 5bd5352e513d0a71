sources += files(
  'cell.c', 'exact.c', 'gram.c', 'measure.c', 'moments.c', 'pairs.c', 'panel.c', 'tally.c')
