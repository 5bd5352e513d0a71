sources += files(
  'attrs.c', 'coordinates.c', 'cost.c', 'layout.c', 'overview.c', 'pass.c', 'program.c', 'reads.c',
  'result.c', 'route.c', 'sample.c', 'schedule.c', 'tiling.c')
sources += files('sorting.c')
