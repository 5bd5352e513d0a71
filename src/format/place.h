/* Moves the picked values of a chunk to their places. Local. */
#pragma once

#include "format/unpack.h"
#include "format/walk.h"

/* What sm_unpack is to do with them on the way. */
typedef struct {
    const sm_kernels *kernels;
    bool swapped;
    const sm_unpacking *unpacking; /* or NULL */
    sm_screening screening;
} sm_placing;

/* From the `values` of the walk's current chunk to the slab for all that is `picked`. */
sm_status sm_place_values(const sm_placing *how, const sm_walk *walk, const sm_slab *values,
                          const sm_slab *picked, sm_error *err);
