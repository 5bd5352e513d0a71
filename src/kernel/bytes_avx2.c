#include "kernel/bytes.h"

#include <immintrin.h>
#include <string.h>

/* With a constant number of vectors, the loops unroll and the arrays live in registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { WIDEST_ITEM = 16, BIT_BATCH = 256 };

INLINE __m256i load(const uint8_t *from)
{
    return _mm256_loadu_si256((const __m256i *)from);
}

INLINE void store(uint8_t *to, __m256i vector)
{
    _mm256_storeu_si256((__m256i *)to, vector);
}

/* Riffles the first half of the bytes with the second, in each 128-bit lane. That rotates the bits
 * of a byte's position by one, so log2(n) riffles turn n planes into items, and four turn items
 * into planes. */
INLINE void riffle(__m256i *vectors, size_t n)
{
    __m256i mixed[WIDEST_ITEM];
    UNROLLED
    for (size_t k = 0; k < n / 2; k++) {
        mixed[2 * k] = _mm256_unpacklo_epi8(vectors[k], vectors[k + n / 2]);
        mixed[2 * k + 1] = _mm256_unpackhi_epi8(vectors[k], vectors[k + n / 2]);
    }
    UNROLLED
    for (size_t k = 0; k < n; k++) vectors[k] = mixed[k];
}

/* Loads 32 bytes of each of n planes, as items: the first 16 are in the low lanes. */
INLINE void load_planes(__m256i *vectors, const uint8_t *from, size_t plane_bytes, size_t n)
{
    UNROLLED
    for (size_t k = 0; k < n; k++) vectors[k] = load(from + k * plane_bytes);
    UNROLLED
    for (size_t done = 1; done < n; done *= 2) riffle(vectors, n);
}

/* The reverse: loads 32 items of n bytes, and stores 32 bytes of each of n planes. */
INLINE void load_items(__m256i *vectors, const uint8_t *from, size_t n)
{
    const __m128i *items = (const __m128i *)from;
    UNROLLED
    for (size_t k = 0; k < n; k++) vectors[k] = _mm256_loadu2_m128i(items + n + k, items + k);
}

INLINE void store_planes(uint8_t *to, size_t plane_bytes, __m256i *vectors, size_t n)
{
    UNROLLED
    for (int round = 0; round < 4; round++) riffle(vectors, n);
    UNROLLED
    for (size_t k = 0; k < n; k++) store(to + k * plane_bytes, vectors[k]);
}

INLINE void store_items(uint8_t *to, const __m256i *vectors, size_t n)
{
    UNROLLED
    for (size_t k = 0; k < n; k += 2)
        store(to + 16 * k, _mm256_permute2x128_si256(vectors[k], vectors[k + 1], 0x20));
    UNROLLED
    for (size_t k = 0; k < n; k += 2)
        store(to + 16 * (n + k), _mm256_permute2x128_si256(vectors[k], vectors[k + 1], 0x31));
}

/* Both give the number of items done. */
INLINE size_t unshuffle_items(uint8_t *to, const uint8_t *from, size_t count, size_t n)
{
    for (size_t i = 0; i + 32 <= count; i += 32) {
        __m256i vectors[WIDEST_ITEM];
        load_planes(vectors, from + i, count, n);
        store_items(to + i * n, vectors, n);
    }
    return count - count % 32;
}

INLINE size_t shuffle_items(uint8_t *to, const uint8_t *from, size_t count, size_t n)
{
    for (size_t i = 0; i + 32 <= count; i += 32) {
        __m256i vectors[WIDEST_ITEM];
        load_items(vectors, from + i * n, n);
        store_planes(to + i, count, vectors, n);
    }
    return count - count % 32;
}

static void shuffle_avx2(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    size_t done = 0;
    switch (item_bytes) {
    case 1: memcpy(to, from, bytes); return;
    case 2: done = shuffle_items(to, from, bytes / 2, 2); break;
    case 4: done = shuffle_items(to, from, bytes / 4, 4); break;
    case 8: done = shuffle_items(to, from, bytes / 8, 8); break;
    case 16: done = shuffle_items(to, from, bytes / 16, 16); break;
    default: break;
    }
    sm_shuffle_rest(to, from, bytes, item_bytes, done);
}

static void unshuffle_avx2(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    size_t done = 0;
    switch (item_bytes) {
    case 1: memcpy(to, from, bytes); return;
    case 2: done = unshuffle_items(to, from, bytes / 2, 2); break;
    case 4: done = unshuffle_items(to, from, bytes / 4, 4); break;
    case 8: done = unshuffle_items(to, from, bytes / 8, 8); break;
    case 16: done = unshuffle_items(to, from, bytes / 16, 16); break;
    default: break;
    }
    sm_unshuffle_rest(to, from, bytes, item_bytes, done);
}

INLINE __m256i swap_bits(__m256i squares, int distance, long long mask)
{
    const __m256i differing = _mm256_xor_si256(squares, _mm256_srli_epi64(squares, distance));
    const __m256i moved = _mm256_and_si256(differing, _mm256_set1_epi64x(mask));
    return _mm256_xor_si256(squares, _mm256_xor_si256(moved, _mm256_slli_epi64(moved, distance)));
}

INLINE void transpose_squares(__m256i *squares)
{
    UNROLLED
    for (size_t k = 0; k < 8; k++) {
        squares[k] = swap_bits(squares[k], 7, 0x00AA00AA00AA00AA);
        squares[k] = swap_bits(squares[k], 14, 0x0000CCCC0000CCCC);
        squares[k] = swap_bits(squares[k], 28, 0x00000000F0F0F0F0);
    }
}

/* Makes BIT_BATCH bytes of a plane from its eight rows of bits. */
static void rows_to_plane(uint8_t *plane, const uint8_t *rows, size_t row_bytes)
{
    __m256i squares[8];
    load_planes(squares, rows, row_bytes, 8);
    transpose_squares(squares);
    store_items(plane, squares, 8);
}

static void bit_unshuffle_avx2(void *to, const void *from, size_t bytes, size_t item_bytes)
{
    const size_t count = bytes / item_bytes;
    size_t i = 0;
    for (; item_bytes <= WIDEST_ITEM && i + BIT_BATCH <= count; i += BIT_BATCH) {
        uint8_t planes[WIDEST_ITEM * BIT_BATCH];
        for (size_t j = 0; j < item_bytes; j++)
            rows_to_plane(planes + j * BIT_BATCH, (const uint8_t *)from + j * count + i / 8,
                          count / 8);
        unshuffle_avx2((uint8_t *)to + i * item_bytes, planes, BIT_BATCH * item_bytes, item_bytes);
    }
    sm_bit_unshuffle_rest(to, from, bytes, item_bytes, i);
}

static uint32_t crc32c_avx2(const void *data, size_t bytes)
{
    const uint8_t *in = data;
    uint64_t crc = UINT32_MAX;
    for (; bytes >= 8; bytes -= 8, in += 8) {
        uint64_t word;
        memcpy(&word, in, sizeof word);
        crc = _mm_crc32_u64(crc, word);
    }
    for (size_t i = 0; i < bytes; i++) crc = _mm_crc32_u8((uint32_t)crc, in[i]);
    return ~(uint32_t)crc;
}

void sm_byte_kernels_init_avx2(sm_byte_kernels *kernels)
{
    kernels->shuffle = shuffle_avx2;
    kernels->unshuffle = unshuffle_avx2;
    kernels->bit_unshuffle = bit_unshuffle_avx2;
    kernels->crc32c = crc32c_avx2;
}
