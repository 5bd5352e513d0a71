sources += files(
  'comm.c', 'prepare.c', 'pulse.c', 'share.c', 'watch.c')
