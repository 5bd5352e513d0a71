/* Stands in for the TIFF reader in a build without it. */
#include "format/backend.h"

sm_status sm_tiff_source_open(sm_blob *blob, sm_source **source, sm_error *err)
{
    (void)source;
    return sm_fail(
        err, SM_INVALID,
        "%s is a TIFF file, and this slabmill was built without libtiff; install libtiff "
        "4.5 or later and Expat, and build it again with -Dtiff=enabled",
        blob->path);
}
