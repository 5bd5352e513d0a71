sources += files('document.c', 'encoding.c', 'generate.c', 'input.c', 'job.c', 'json.c', 'keys.c',
                 'node.c', 'number.c', 'output.c', 'pack.c', 'read.c', 'resolve.c', 'selection.c',
                 'set.c', 'spec.c', 'statistics.c', 'steps.c', 'template.c')
