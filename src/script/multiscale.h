/* output.multiscale: an array becomes the levels of an OME-Zarr image. All local. */
#pragma once

#include "script/member.h"

/* Makes the variable the image's first level: in its group, with named axes and no coordinates. */
sm_status sm_multiscale_begin(sm_result *result, sm_stored_variable *stored, sm_notes *notes,
                              sm_error *err);

/* Describes the image whose first level is the newest member, and adds the other levels. */
sm_status sm_multiscale_add_levels(sm_result *result, sm_error *err);
