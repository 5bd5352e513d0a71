sources += files('borrow.c', 'compile.c', 'cost.c', 'crop.c', 'goals.c', 'grouping.c', 'layout.c',
                 'leaves.c', 'naming.c', 'overview.c', 'pass.c', 'program.c', 'reads.c', 'sample.c',
                 'sorting.c', 'schedule.c', 'stage.c', 'tiling.c', 'traffic.c')
sources += files('advice.c', 'matmul.c', 'narrowing.c')
sources += files('keeping.c', 'windows.c')
sources += files('instructions.c', 'products.c')
