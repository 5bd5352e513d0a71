/* Looking at arrays in an output. All local. */
#pragma once

#include "catalog/describe.h"
#include "catalog/fill.h"
#include "script/result.h"

/* The stored array of a description, for the reader. */
sm_origin sm_stored_origin(const sm_description *stored);

/* The units and calendar of bounds, each of which is their coordinate's unless they name it. */
sm_attrs sm_measure_of(const sm_attrs *bounds, const sm_attrs *parent, sm_attr room[2]);

/* Times in other units do not differ yet: `retiming` puts those `found` in the `wanted` ones. */
bool sm_differs_in_units(const sm_attrs *found, const sm_attrs *wanted, sm_retiming *retiming,
                         sm_phrase *what);

/* Whether the array of a coordinate's name at `path` has other values or units than it. */
sm_status sm_stored_differs(sm_reader *reader, const char *path, const sm_member *coordinate,
                            sm_difference *difference, sm_error *err);
