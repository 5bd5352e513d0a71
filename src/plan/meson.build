sources += files(
  'advice.c', 'batches.c', 'borrow.c', 'compile.c', 'cost.c', 'crop.c', 'goals.c', 'grouping.c',
  'instructions.c', 'keeping.c', 'layout.c', 'leaves.c', 'matmul.c', 'naming.c', 'narrowing.c',
  'overview.c', 'pass.c', 'products.c', 'program.c', 'reads.c', 'sample.c', 'schedule.c',
  'sorting.c', 'stage.c', 'tiling.c', 'traffic.c', 'windows.c')
