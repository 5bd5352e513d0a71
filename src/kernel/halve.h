/* The means of neighbouring pairs, which make the next level of an image. */
#pragma once

#include "kernel/copy.h"

/* The positions whose pairs on `axes` lie in `box`, which begins at even ones. */
sm_box sm_box_halved(const sm_box *box, sm_axes axes);

/* Fills a slab of floats, of the halved box of `from`. The last axis of both is dense. */
void sm_halve(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, sm_axes axes);
