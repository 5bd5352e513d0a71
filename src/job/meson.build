sources += files('arrays.c', 'attrs.c', 'compute.c', 'document.c', 'encoding.c', 'expression.c',
                 'generate.c', 'input.c', 'job.c', 'json.c', 'keys.c', 'lexer.c', 'literal.c',
                 'number.c', 'origin.c', 'output.c', 'pack.c', 'raw.c', 'read.c', 'resolve.c', 'selection.c',
                 'set.c', 'spec.c', 'statement.c', 'statistics.c', 'steps.c', 'storage.c',
                 'syntax.c', 'template.c', 'yaml.c')
sources += files('multiscale.c', 'placement.c')
sources += files('recipes.c')
