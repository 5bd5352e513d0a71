sources += files(
  'comm.c', 'prepare.c', 'pulse.c', 'watch.c')
