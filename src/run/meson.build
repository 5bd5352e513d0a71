sources += files('announce.c', 'labels.c', 'neighbours.c', 'room.c', 'sources.c', 'watch.c')
sources += files(
  'backlog.c', 'allowance.c', 'api.c', 'checkpoint.c', 'collisions.c', 'commit.c',
  'context.c', 'deal.c', 'define.c', 'destination.c', 'digests.c', 'ending.c', 'journal.c', 'lock.c', 'passes.c', 'units.c', 'compare.c', 'sinks.c',
  'making.c', 'preview.c', 'receipt.c', 'record.c', 'report.c', 'stored.c', 'survey.c', 'task.c', 'undo.c', 'verify.c', )
