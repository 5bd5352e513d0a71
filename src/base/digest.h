/* A checksum of a file that is written piece by piece, to tell later whether all of it is there.
 *
 * It is of Fletcher's kind, and several times as fast as a CRC. It notices any one changed word,
 * any bytes that have become zeros, and nearly always words that have changed places. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SM_DIGEST_LANES = 4 };

/* Starts zeroed. Each lane has every fourth 64-bit word. */
typedef struct {
    uint64_t bytes;
    uint64_t sums[SM_DIGEST_LANES];
    uint64_t upper_sums[SM_DIGEST_LANES];  /* of the upper halves, so that no carry is lost */
    uint64_t placed_sums[SM_DIGEST_LANES]; /* of each word times its place */
} sm_digest;

/* The result does not depend on how the file is cut into pieces. */
void sm_digest_add(sm_digest *digest, const void *data, size_t bytes);
