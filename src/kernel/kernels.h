/* The inner loops. Each is written once against kernel/vector.h, in a file named *_body.h, and
 * built for plain C (one lane), AVX2 and AVX-512. */
#pragma once

#include "base/type.h"
#include "kernel/bytes.h"
#include "kernel/operation.h"

#include <stddef.h>

typedef enum {
    SM_SWEEP_SUM,          /* first += x */
    SM_SWEEP_SUM_SKIP,     /* first += x and second += 1, unless x is NaN */
    SM_SWEEP_DEVIATE,      /* first += x - by and second += (x - by)^2 */
    SM_SWEEP_DEVIATE_SKIP, /* the same, unless x is NaN */
    SM_SWEEP_EXTREMES,     /* first = min(first, x) and second = max(second, x), unless x is NaN */
    SM_SWEEP_KINDS
} sm_sweep_kind;

/* A dense matrix, and arrays with a slot for each of its rows or for each of its columns. */
typedef struct {
    const double *values;
    size_t rows, columns;
    const double *by;
    double *first, *second;
} sm_sweep;

enum {
    SM_PANEL_COLUMNS =
        8,               /* the Gram kernel takes columns in multiples of this, padded with zeros */
    SM_RANDOM_GROUP = 16 /* random numbers are made this many at a time */
};

typedef struct {
    sm_byte_kernels bytes;

    /* For the real types. `narrow` gives false if some value is out of the type's range. */
    void (*widen[SM_TYPE_COUNT])(double *to, const void *from, size_t count);
    bool (*narrow[SM_TYPE_COUNT])(void *to, const double *from, size_t count);

    /* Whether an item of 1, 2, 4 or 8 bytes is `wanted`, or a number is below `low` or above
     * `high`. */
    bool (*holds)(const void *values, size_t count, size_t item_bytes, uint64_t wanted);
    bool (*any_outside)(const double *values, size_t count, double low, double high);

    /* to[i][j] = from[j][i] for 8 x 8 items of 4 or of 8 bytes; the strides are those of rows. */
    void (*transpose4)(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride);
    void (*transpose8)(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride);

    sm_elementwise_kernel *elementwise[SM_OP_COUNT];
    void (*by_row[SM_SWEEP_KINDS])(const sm_sweep *sweep);
    void (*by_column[SM_SWEEP_KINDS])(const sm_sweep *sweep);
    void (*scale)(double *values, size_t count, double factor, double offset);
    void (*clip)(double *values, size_t count, double low, double high);

    /* to = from - shift; gives the sum of that. `to` may be `from`. */
    double (*shift)(double *to, const double *from, size_t count, double shift);

    /* Neither takes NaN. `to` has room for all values, and may be `from`. */
    size_t (*count_numbers)(const double *values, size_t count);
    size_t (*keep_between)(double *to, const double *from, size_t count, double low, double high);

    /* Gives the values that sorting would put at `rank` and after it, or infinity past the end.
     * There is no NaN among them, and `work` has room for all. */
    void (*select_pair)(const double *values, size_t count, size_t rank, double *work,
                        double pair[2]);

    /* Adds panel x panel' to the lower triangle of `gram`, whose rows are `rows` long. */
    void (*gram)(double *gram, const double *panel, size_t rows, size_t columns, size_t stride);

    /* Groups `first` and onward of a Philox4x32-10 stream. Every version gives the same bits. */
    void (*random_bits)(uint64_t *to, uint64_t seed, uint64_t stream, uint64_t first,
                        size_t groups);
    void (*random_normal)(double *to, uint64_t seed, uint64_t first, size_t groups);

    /* See kernel/window.h. The narrow ones have one lane. */
    const struct sm_window_kernels *wide_windows, *narrow_windows;
} sm_kernels;

/* Local. `cpu` holds the features to use; tests mask it to reach each version. */
void sm_kernels_init(sm_kernels *kernels, unsigned cpu);

void sm_kernels_use_avx2(sm_kernels *kernels);
void sm_kernels_use_avx512(sm_kernels *kernels);
