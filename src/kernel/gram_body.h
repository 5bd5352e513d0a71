/* The Gram matrix of a few long rows, as blocks of dot products. With few rows, BLAS spends more
 * on packing its operands than on multiplying them; this needs no packing. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

/* As many rows each way as keep all the sums in registers. */
enum { BLOCK = SM_LANES == 8 ? 4 : 3 };

/* Adds the products of BLOCK rows at `a` with BLOCK rows at `b`, lane by lane. */
SM_INLINE void add_stretch(vec totals[BLOCK][BLOCK], const double *a, const double *b,
                           size_t columns, size_t stride, bool diagonal)
{
    const vec zero = SPLAT(0);
    vec sums[BLOCK][BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        for (size_t j = 0; j < BLOCK; j++) sums[i][j] = zero;

    for (size_t c = 0; c < columns; c += SM_LANES) {
        vec x[BLOCK];
        for (size_t i = 0; i < BLOCK; i++) x[i] = load(a + i * stride + c, SM_LANES, zero);
        for (size_t j = 0; j < BLOCK; j++) {
            const vec y = diagonal ? x[j] : load(b + j * stride + c, SM_LANES, zero);
            for (size_t i = diagonal ? j : 0; i < BLOCK; i++)
                sums[i][j] = MULTIPLY_ADD(x[i], y, sums[i][j]);
        }
    }
#pragma GCC unroll 16
    for (size_t k = 0; k < (size_t)BLOCK * BLOCK; k++)
        totals[k / BLOCK][k % BLOCK] += sums[k / BLOCK][k % BLOCK];
}

SM_INLINE void gram_block(double *gram, const double *panel, size_t rows, size_t columns,
                          size_t stride, size_t top, size_t left, bool diagonal)
{
    vec sums[BLOCK][BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        for (size_t j = 0; j < BLOCK; j++) sums[i][j] = SPLAT(0);
    for (size_t c = 0; c < columns; c += STRETCH)
        add_stretch(sums, panel + top * stride + c, panel + left * stride + c,
                    columns - c < STRETCH ? columns - c : STRETCH, stride, diagonal);

    double dots[BLOCK][BLOCK];
#pragma GCC unroll 16
    for (size_t k = 0; k < (size_t)BLOCK * BLOCK; k++)
        dots[k / BLOCK][k % BLOCK] = ADD_LANES(sums[k / BLOCK][k % BLOCK]);
    for (size_t i = 0; i < BLOCK && top + i < rows; i++)
        for (size_t j = 0; j < (diagonal ? i + 1 : BLOCK); j++)
            gram[(top + i) * rows + left + j] += dots[i][j];
}

static void add_gram(double *gram, const double *panel, size_t rows, size_t columns, size_t stride)
{
    for (size_t top = 0; top < rows; top += BLOCK) {
        for (size_t left = 0; left < top; left += BLOCK)
            gram_block(gram, panel, rows, columns, stride, top, left, false);
        gram_block(gram, panel, rows, columns, stride, top, top, true);
    }
}
