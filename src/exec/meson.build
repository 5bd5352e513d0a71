sources += files('evaluate.c', 'leaves.c', 'machine.c', 'scratch.c', 'warnings.c', 'windows.c',
                 'worker.c')
