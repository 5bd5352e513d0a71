/* The Gram matrix of a few long rows, as blocks of dot products. With few rows, BLAS spends more
 * on packing its operands than on multiplying them; this needs no packing. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

/* A block has as many sums as the registers hold. Its own rows stay in the first-level cache, and
 * the others stream past them, from among so few that they stay in the second. */
enum { TALL = 4, WIDE = SM_LANES == 8 ? 4 : 3, NEAR = 72 };

/* Adds the products of `height` rows at `a` with `width` rows at `b`. On the diagonal, both are the
 * same rows. */
SM_INLINE void add_stretch(double dots[TALL][TALL], const double *a, const double *b,
                           size_t columns, size_t stride, size_t height, size_t width,
                           bool diagonal)
{
    const vec zero = SPLAT(0);
    vec sums[TALL][TALL];
    for (size_t i = 0; i < height; i++)
        for (size_t j = 0; j < width; j++) sums[i][j] = zero;

    for (size_t c = 0; c < columns; c += SM_LANES) {
        vec y[TALL];
        for (size_t j = 0; j < width; j++) y[j] = load(b + j * stride + c, SM_LANES, zero);
        for (size_t i = 0; i < height; i++) {
            vec x = diagonal ? y[i] : load(a + i * stride + c, SM_LANES, zero);
            KEEP_IN_REGISTER(x);
            for (size_t j = 0; j < (diagonal ? i + 1 : width); j++)
                sums[i][j] = MULTIPLY_ADD(x, y[j], sums[i][j]);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < height; i++) {
#pragma GCC unroll 4
        for (size_t j = 0; j < width; j++) dots[i][j] += ADD_LANES(sums[i][j]);
    }
}

SM_INLINE void gram_block(double *gram, const double *panel, size_t rows, size_t columns,
                          size_t stride, size_t top, size_t left, size_t height, size_t width,
                          bool diagonal)
{
    double dots[TALL][TALL] = {{0}};
    for (size_t c = 0; c < columns; c += STRETCH)
        add_stretch(dots, panel + top * stride + c, panel + left * stride + c,
                    columns - c < STRETCH ? columns - c : STRETCH, stride, height, width, diagonal);
    for (size_t i = 0; i < height; i++)
        for (size_t j = 0; j < (diagonal ? i + 1 : width); j++)
            gram[(top + i) * rows + left + j] += dots[i][j];
}

SM_INLINE void gram_band(double *gram, const double *panel, size_t rows, size_t columns,
                         size_t stride, size_t top, size_t height, size_t left)
{
    const bool last = top < left + NEAR;
    const size_t end = last ? top : left + NEAR;
    for (; left + WIDE <= end; left += WIDE)
        gram_block(gram, panel, rows, columns, stride, top, left, height, WIDE, false);
    if (!last) return;
    if (top - left == 2)
        gram_block(gram, panel, rows, columns, stride, top, left, height, 2, false);
    if (top - left == 1)
        gram_block(gram, panel, rows, columns, stride, top, left, height, 1, false);
    gram_block(gram, panel, rows, columns, stride, top, top, height, height, true);
}

static void add_gram(double *gram, const double *panel, size_t rows, size_t columns, size_t stride)
{
    for (size_t left = 0; left < rows; left += NEAR) {
        size_t top = left;
        for (; top + TALL <= rows; top += TALL)
            gram_band(gram, panel, rows, columns, stride, top, TALL, left);
        if (rows - top == 3) gram_band(gram, panel, rows, columns, stride, top, 3, left);
        if (rows - top == 2) gram_band(gram, panel, rows, columns, stride, top, 2, left);
        if (rows - top == 1) gram_band(gram, panel, rows, columns, stride, top, 1, left);
    }
}
