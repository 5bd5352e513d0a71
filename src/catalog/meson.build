sources += files(
  'arrange.c', 'attribute.c', 'catalog.c', 'compare.c', 'describe.c', 'faults.c',
  'files.c', 'fill.c', 'first.c', 'series.c', 'view.c', 'visit.c')
sources += files('footprint.c')
sources += files('decode.c', 'named.c', 'range.c')
