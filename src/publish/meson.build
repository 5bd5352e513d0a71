sources += files(
  'announce.c', 'append.c', 'append_check.c', 'append_coordinate.c', 'append_values.c',
  'bucket_lock.c', 'collisions.c', 'commit.c', 'define.c', 'destination.c', 'ending.c', 'entry.c',
  'format.c', 'lock.c', 'name_set.c', 'neighbours.c', 'receipt.c', 'room.c', 'sources.c',
  'staging.c', 'stored.c', 'undo.c')
