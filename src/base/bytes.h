/* Buffers for array data, which are reused from tile to tile. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Starts zeroed. The data is aligned to a page, and large buffers use huge pages. */
typedef struct {
    unsigned char *data;
    uint64_t size; /* for the owner's use */
    uint64_t capacity;
} sm_bytes;

/* Makes room for `capacity` bytes. A buffer that has to grow loses its content and is all zeros. */
sm_status sm_bytes_reserve(sm_bytes *bytes, uint64_t capacity, sm_error *err);

/* Returns the memory to the system, so that it no longer counts against the budget. */
void sm_bytes_free(sm_bytes *bytes);
