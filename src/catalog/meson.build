sources += files(
  'arrange.c', 'calendar.c', 'catalog.c', 'compare.c', 'conventions.c', 'describe.c', 'faults.c',
  'files.c', 'fill.c', 'first.c', 'series.c', 'view.c', 'visit.c')
