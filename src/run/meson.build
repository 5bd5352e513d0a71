sources += files('announce.c', 'neighbours.c', 'room.c', 'sources.c')
sources += files(
  'agenda.c', 'allowance.c', 'api.c', 'blocks.c', 'checkpoint.c', 'collisions.c', 'commit.c',
  'context.c', 'deal.c', 'define.c', 'destination.c', 'digests.c', 'ending.c', 'journal.c', 'lock.c', 'loop.c',
  'making.c', 'ops.c', 'preview.c', 'receipt.c', 'record.c', 'reductions.c', 'report.c', 'scratch.c',
  'stored.c', 'survey.c', 'task.c', 'undo.c', 'verify.c', 'work.c')
