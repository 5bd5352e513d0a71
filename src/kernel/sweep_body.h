/* Sweeps over a cell: sums and extremes. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

/* Sums restart from zero after this many terms in a lane, which bounds their rounding error. */
enum { TERMS = 256, CHAINS = 4 };

typedef struct {
    vec first, second;
} totals;

SM_INLINE bool has_operand(sm_sweep_kind kind)
{
    return kind == SM_SWEEP_DEVIATE || kind == SM_SWEEP_DEVIATE_SKIP;
}

SM_INLINE totals no_totals(sm_sweep_kind kind)
{
    if (kind == SM_SWEEP_EXTREMES) return (totals){SPLAT(INFINITY), SPLAT(-INFINITY)};
    return (totals){SPLAT(0), SPLAT(0)};
}

SM_INLINE totals merge(sm_sweep_kind kind, totals a, totals b)
{
    if (kind == SM_SWEEP_EXTREMES)
        return (totals){LEAST(a.first, b.first), MOST(a.second, b.second)};
    return (totals){a.first + b.first, a.second + b.second};
}

/* Does the sweep's work on `count` values, at most one vector of them. */
SM_INLINE totals visit(sm_sweep_kind kind, const double *values, size_t count, vec by,
                       totals so_far)
{
    const vec zero = SPLAT(0);
    const vec neutral = kind == SM_SWEEP_SUM ? zero : kind == SM_SWEEP_DEVIATE ? by : SPLAT(NAN);
    const vec x = load(values, count, neutral);
    if (kind == SM_SWEEP_EXTREMES) return merge(kind, (totals){x, x}, so_far);
    if (kind == SM_SWEEP_SUM) return (totals){so_far.first + x, zero};

    const vec same = x;
    if (kind == SM_SWEEP_SUM_SKIP)
        return merge(kind, so_far,
                     (totals){SELECT(x == same, x, zero), SELECT(x == same, SPLAT(1), zero)});
    const vec off = kind == SM_SWEEP_DEVIATE ? x - by : SELECT(x == same, x - by, zero);
    return (totals){so_far.first + off, MULTIPLY_ADD(off, off, so_far.second)};
}

SM_INLINE totals visit_run(sm_sweep_kind kind, const double *values, size_t count, vec by)
{
    totals chain[CHAINS];
    for (size_t c = 0; c < CHAINS; c++) chain[c] = no_totals(kind);
    size_t i = 0;
    for (; i + CHAINS * SM_LANES <= count; i += CHAINS * SM_LANES)
        for (size_t c = 0; c < CHAINS; c++)
            chain[c] = visit(kind, values + i + c * SM_LANES, SM_LANES, by, chain[c]);
    for (; i < count; i += SM_LANES) chain[0] = visit(kind, values + i, count - i, by, chain[0]);
    return merge(kind, merge(kind, chain[0], chain[1]), merge(kind, chain[2], chain[3]));
}

SM_INLINE void add_to_slot(sm_sweep_kind kind, const sm_sweep *sweep, size_t slot, totals row)
{
    if (kind != SM_SWEEP_EXTREMES) {
        sweep->first[slot] += ADD_LANES(row.first);
        if (kind != SM_SWEEP_SUM) sweep->second[slot] += ADD_LANES(row.second);
        return;
    }
    double low[SM_LANES], high[SM_LANES];
    store(low, SM_LANES, row.first);
    store(high, SM_LANES, row.second);
    for (size_t lane = 0; lane < SM_LANES; lane++) {
        if (low[lane] < sweep->first[slot]) sweep->first[slot] = low[lane];
        if (high[lane] > sweep->second[slot]) sweep->second[slot] = high[lane];
    }
}

SM_INLINE void sweep_by_row(sm_sweep_kind kind, const sm_sweep *sweep)
{
    const size_t columns = sweep->columns, run = (size_t)TERMS * CHAINS * SM_LANES;
    for (size_t r = 0; r < sweep->rows; r++) {
        const vec by = SPLAT(has_operand(kind) ? sweep->by[r] : 0);
        const double *values = sweep->values + r * columns;
        totals row = no_totals(kind);
        for (size_t c = 0; c < columns; c += run)
            row = merge(kind, row,
                        visit_run(kind, values + c, columns - c < run ? columns - c : run, by));
        add_to_slot(kind, sweep, r, row);
    }
}

/* Sweeps down `vectors` vectors side by side from `column`, each of `count` values. */
SM_INLINE void visit_strip(sm_sweep_kind kind, const sm_sweep *sweep, size_t row, size_t rows,
                           size_t column, size_t vectors, size_t count)
{
    const vec one = SPLAT(1);
    const size_t stride = sweep->columns;
    totals chain[CHAINS];
    vec by[CHAINS];
    for (size_t v = 0; v < vectors; v++) {
        chain[v] = no_totals(kind);
        by[v] = has_operand(kind) ? load(sweep->by + column + v * SM_LANES, count, one) : one;
    }
    const double *values = sweep->values + row * stride + column;
    for (size_t r = 0; r < rows; r++, values += stride)
        for (size_t v = 0; v < vectors; v++)
            chain[v] = visit(kind, values + v * SM_LANES, count, by[v], chain[v]);

    for (size_t v = 0; v < vectors; v++) {
        const size_t slot = column + v * SM_LANES;
        const totals old = {load(sweep->first + slot, count, one),
                            kind == SM_SWEEP_SUM ? one : load(sweep->second + slot, count, one)};
        const totals both = merge(kind, old, chain[v]);
        store(sweep->first + slot, count, both.first);
        if (kind != SM_SWEEP_SUM) store(sweep->second + slot, count, both.second);
    }
}

SM_INLINE void visit_band(sm_sweep_kind kind, const sm_sweep *sweep, size_t row, size_t rows)
{
    const size_t columns = sweep->columns;
    size_t c = 0;
    for (; c + CHAINS * SM_LANES <= columns; c += CHAINS * SM_LANES)
        visit_strip(kind, sweep, row, rows, c, CHAINS, SM_LANES);
    for (; c + SM_LANES <= columns; c += SM_LANES)
        visit_strip(kind, sweep, row, rows, c, 1, SM_LANES);
    if (c < columns) visit_strip(kind, sweep, row, rows, c, 1, columns - c);
}

SM_INLINE void sweep_by_column(sm_sweep_kind kind, const sm_sweep *sweep)
{
    const size_t band = 32;
    /* Sums restart with each band. Its height is fixed, so a column's sum does not depend on how
     * many columns stand beside it. */
    for (size_t r = 0; r < sweep->rows; r += band)
        visit_band(kind, sweep, r, sweep->rows - r < band ? sweep->rows - r : band);
}

#define EACH_SWEEP(X) X(SUM) X(SUM_SKIP) X(DEVIATE) X(DEVIATE_SKIP) X(EXTREMES)

/* A copy stays in registers, where the original might be changed by any store. */
#define DEFINE_SWEEP(KIND)                              \
    static void by_row_##KIND(const sm_sweep *sweep)    \
    {                                                   \
        const sm_sweep copy = *sweep;                   \
        sweep_by_row(SM_SWEEP_##KIND, &copy);           \
    }                                                   \
    static void by_column_##KIND(const sm_sweep *sweep) \
    {                                                   \
        const sm_sweep copy = *sweep;                   \
        sweep_by_column(SM_SWEEP_##KIND, &copy);        \
    }
EACH_SWEEP(DEFINE_SWEEP)

static void scale(double *values, size_t count, double factor, double offset)
{
    for (size_t i = 0; i < count; i++) values[i] = values[i] * factor + offset;
}

static void clip(double *values, size_t count, double low, double high)
{
    for (size_t i = 0; i < count; i += SM_LANES) {
        const vec raised = MOST(SPLAT(low), load(values + i, count - i, SPLAT(0)));
        store(values + i, count - i, LEAST(SPLAT(high), raised));
    }
}

SM_INLINE vec shift_stretch(double *to, const double *from, size_t count, double by)
{
    vec sums[2] = {SPLAT(0), SPLAT(0)};
    size_t i = 0;
    for (; i + 2 * SM_LANES <= count; i += 2 * SM_LANES) {
        for (size_t c = 0; c < 2; c++) {
            const vec x = load(from + i + c * SM_LANES, SM_LANES, SPLAT(by)) - by;
            store(to + i + c * SM_LANES, SM_LANES, x);
            sums[c] += x;
        }
    }
    for (; i < count; i += SM_LANES) {
        const vec x = load(from + i, count - i, SPLAT(by)) - by;
        store(to + i, count - i, x);
        sums[0] += x;
    }
    return sums[0] + sums[1];
}

static double shift(double *to, const double *from, size_t count, double by)
{
    vec sum = SPLAT(0);
    for (size_t i = 0; i < count; i += STRETCH)
        sum += shift_stretch(to + i, from + i, count - i < STRETCH ? count - i : STRETCH, by);
    return ADD_LANES(sum);
}

static void use_sweeps(sm_kernels *kernels)
{
#define USE_SWEEP(KIND)                               \
    kernels->by_row[SM_SWEEP_##KIND] = by_row_##KIND; \
    kernels->by_column[SM_SWEEP_##KIND] = by_column_##KIND;
    EACH_SWEEP(USE_SWEEP)
    kernels->scale = scale;
    kernels->clip = clip;
    kernels->shift = shift;
}
