/* Packs a stream for LZ4 with the matches that were found in another.
 *
 * Subtracting a mean from whole numbers leaves low bytes that depend only on each value's exponent.
 * After a shuffle, several streams then spell one pattern in different letters, and searching each
 * of them takes most of the time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A stream, and the LZ4 block that was made of it. */
typedef struct {
    const uint8_t *plain, *packed;
    size_t bytes, packed_bytes;
} sm_pattern;

/* For a stream as long as the pattern. Gives the size made in `out`, which holds that many bytes.
 * Gives 0 if it may be over `*slack` bytes more than a search would make; otherwise takes what it
 * may have lost from `*slack`. */
size_t sm_echo(const sm_pattern *pattern, const uint8_t *in, size_t *slack, uint8_t *out);

/* For a stream that only echoes its own first byte. Gives 0 for any other. */
size_t sm_echo_constant(const uint8_t *in, size_t bytes, uint8_t *out);
