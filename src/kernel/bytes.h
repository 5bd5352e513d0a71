/* Kernels that rearrange and sum bytes, for the codecs. Buffers may have any alignment, and must
 * not overlap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void sm_shuffle_kernel(void *to, const void *from, size_t bytes, size_t item_bytes);

typedef struct {
    /* Of n items, byte j of item i moves to j * n + i, and back. Leftover bytes are copied. */
    sm_shuffle_kernel *shuffle, *unshuffle;

    /* The shuffled form has a row for each bit of an item, with that bit of every item. The number
     * of items is a multiple of 8. */
    sm_shuffle_kernel *bit_unshuffle;

    uint32_t (*crc32c)(const void *data, size_t bytes);
} sm_byte_kernels;

/* `cpu` holds the features that may be used (kernel/cpu.h). */
void sm_byte_kernels_init(sm_byte_kernels *kernels, unsigned cpu);

/* For the vector versions: plain C for the items from `first` on. */
void sm_shuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes, size_t first);
void sm_unshuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes, size_t first);
void sm_bit_unshuffle_rest(void *to, const void *from, size_t bytes, size_t item_bytes,
                           size_t first);

void sm_byte_kernels_init_avx2(sm_byte_kernels *kernels);
