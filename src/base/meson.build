sources += files(
  'arena.c', 'attr.c', 'box.c', 'bytes.c', 'error.c', 'file.c', 'notes.c', 'pick.c', 'text.c',
  'type.c', 'unicode.c')
