sources += files('api.c', 'backlog.c', 'compare.c', 'earlier.c', 'farm.c', 'footprint.c',
                 'output.c', 'passes.c', 'preview.c', 'report.c', 'sinks.c', 'survey.c', 'task.c',
                 'units.c', 'verify.c')
