sources += files(
  'arena.c', 'attr.c', 'box.c', 'bytes.c', 'digest.c', 'error.c', 'file.c', 'notes.c', 'pick.c', 'ranges.c',
  'text.c',
  'type.c', 'unicode.c')
