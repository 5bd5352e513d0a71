/* Changing values' type and byte order. */
#pragma once

#include "base/error.h"
#include "kernel/copy.h"

/* Reverses the bytes of each number; `to` may be `from`. */
void sm_swap_bytes(void *to, const void *from, size_t count, sm_type type);

/* Converts at most SM_COPY_RUN dense values, rounding to nearest even. Gives false if one is out
 * of range. Complex values can only become complex. */
bool sm_cast_run(const sm_kernels *kernels, void *to, sm_type to_type, const void *from,
                 sm_type from_type, size_t count);

/* A copy between slabs of any two such types. A failure names the value that does not fit. */
sm_status sm_cast(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, sm_error *err);

/* The same, but a value that is too large for a float type becomes infinite, as by NumPy's astype.
 * Gives false and the value if another does not fit. */
bool sm_cast_saturating(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from,
                        long double *misfit);
