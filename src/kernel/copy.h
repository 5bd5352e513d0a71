/* Strided copies between slabs whose boxes have the same counts. They must not overlap. */
#pragma once

#include "base/box.h"
#include "kernel/kernels.h"

/* For slabs of one type. Selecting, reversing, transposing and filling are all in the strides. */
void sm_copy(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from);

/* Turns a run of dense items of one slab into items of the other; false stops the copy. */
typedef bool sm_copy_step(void *user, void *to, const void *from, size_t count);

enum { SM_COPY_RUN = 1024 }; /* the most items that a step is given */

/* A copy that passes every item through `step`. Gives false if a step did. */
bool sm_copy_through(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from,
                     sm_copy_step *step, void *user);
