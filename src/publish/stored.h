/* Looking at arrays in an output. All local. */
#pragma once

#include "catalog/describe.h"
#include "catalog/fill.h"
#include "script/result.h"

/* The stored array of a description, for the reader. */
sm_origin sm_stored_origin(const sm_description *stored);

/* Whether the array of a coordinate's name at `path` has other values or units than it. */
sm_status sm_stored_differs(sm_reader *reader, const char *path, const sm_member *coordinate,
                            sm_difference *difference, sm_error *err);
