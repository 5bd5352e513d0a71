sources += files('access.c')
sources += files(
  'arena.c', 'attr.c', 'box.c', 'bytes.c', 'error.c', 'file.c', 'folder.c', 'notes.c',
  'path.c', 'pick.c', 'ranges.c', 'text.c', 'type.c', 'unicode.c')
