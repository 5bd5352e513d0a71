/* Finds the stretches of a stream that no compressor can shrink, far faster than one would. */
#pragma once

#include "base/bytes.h"
#include "kernel/bytes.h"

#include <stdbool.h>

enum { SM_MOST_STRETCHES = 260 };

typedef enum {
    SM_STRETCH_NOISE,  /* all byte values are as common, and nothing repeats */
    SM_STRETCH_SKEWED, /* short, beside much noise, and without repeats to search for */
    SM_STRETCH_OTHER
} sm_stretch_kind;

typedef struct {
    sm_stretch_kind kind;
    size_t bytes;
} sm_stretch;

/* Starts zeroed. For one thread. */
typedef struct {
    const sm_byte_kernels *kernels;
    sm_bytes table;
} sm_noise_finder;

void sm_noise_finder_free(sm_noise_finder *finder);

/* Gets ready for streams of up to `bytes` bytes, at most 1 MiB. False for lack of memory. */
bool sm_noise_finder_prepare(sm_noise_finder *finder, const sm_byte_kernels *kernels, size_t bytes);

/* Cuts a stream into stretches that lose next to nothing by being compressed apart, and gives
 * their number. The cuts depend only on the data. */
size_t sm_find_noise(sm_noise_finder *finder, const uint8_t *data, size_t bytes,
                     sm_stretch stretches[SM_MOST_STRETCHES]);
