/* The attributes of an output file itself. All local. */
#pragma once

#include "catalog/catalog.h"

/* Those of the catalog's files that the job leaves true. `datasets` has the name in the output of
 * each of the catalog's inputs, or NULL for one that goes elsewhere. */
sm_status sm_output_attrs(const sm_spec *spec, const sm_catalog *catalog,
                          const char *const *datasets, sm_format format, sm_arena *arena,
                          sm_notes *notes, sm_attrs *attrs, sm_error *err);
