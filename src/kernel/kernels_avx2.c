#define SM_LANES 4
#include "kernel/all_body.h"

/* Sixteen bytes from each of two rows, as the halves of one register. */
SM_INLINE __m256i load_halves(const char *low, const char *high)
{
    return _mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
}

SM_INLINE void store_row(char *to, __m256i row)
{
    _mm256_storeu_si256((__m256i_u *)to, row);
}

static void transpose4(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride)
{
    for (ptrdiff_t half = 0; half < 2; half++) {
        const char *in = (const char *)from + 16 * half;
        char *out = (char *)to + 4 * half * to_stride;
        __m256i r[4];
        for (ptrdiff_t i = 0; i < 4; i++)
            r[i] = load_halves(in + i * from_stride, in + (i + 4) * from_stride);
        const __m256i a = _mm256_unpacklo_epi32(r[0], r[1]), b = _mm256_unpacklo_epi32(r[2], r[3]);
        const __m256i c = _mm256_unpackhi_epi32(r[0], r[1]), d = _mm256_unpackhi_epi32(r[2], r[3]);
        store_row(out, _mm256_unpacklo_epi64(a, b));
        store_row(out + to_stride, _mm256_unpackhi_epi64(a, b));
        store_row(out + 2 * to_stride, _mm256_unpacklo_epi64(c, d));
        store_row(out + 3 * to_stride, _mm256_unpackhi_epi64(c, d));
    }
}

static void transpose8(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride)
{
    for (ptrdiff_t i = 0; i < 8; i += 2) {
        for (ptrdiff_t j = 0; j < 8; j += 4) {
            const char *in = (const char *)from + j * from_stride + 8 * i;
            char *out = (char *)to + i * to_stride + 8 * j;
            const __m256i a = load_halves(in, in + 2 * from_stride);
            const __m256i b = load_halves(in + from_stride, in + 3 * from_stride);
            store_row(out, _mm256_unpacklo_epi64(a, b));
            store_row(out + to_stride, _mm256_unpackhi_epi64(a, b));
        }
    }
}

void sm_kernels_use_avx2(sm_kernels *kernels)
{
    use_all(kernels);
    kernels->transpose4 = transpose4;
    kernels->transpose8 = transpose8;
}
