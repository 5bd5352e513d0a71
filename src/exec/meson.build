sources += files('evaluate.c', 'leaves.c', 'machine.c', 'scratch.c', 'warnings.c', 'worker.c')
