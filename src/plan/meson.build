sources += files(
  'coordinates.c', 'program.c', 'result.c')
