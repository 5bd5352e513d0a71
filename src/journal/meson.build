sources += files('checkpoint.c', 'digests.c', 'journal.c', 'record.c')
