/* The reach, the memory and the cost of each kind of window. */
#include "numeric/window.h"

#include "base/checked.h"

#include <math.h>

enum { FEW_LANES = 2, MANY_LANES = 128, SEGMENT_ROWS = 4096, MOST_FOLDED_BYTES = 4 << 20 };

/* In nanoseconds for one vector. */
#define PER_PACKED_ROW 4.0
#define PER_PRODUCT 0.25

typedef struct {
    double per_row;           /* nanoseconds for each row of a panel */
    int summaries;            /* vectors of work memory for each position of the window */
    bool expands;             /* its results do not take the place of its input */
    sm_window_kernel *kernel; /* if it is no vector code */
} kind_traits;

static const kind_traits traits[SM_WINDOW_KINDS] = {
    [SM_WINDOW_TOTAL] = {.per_row = 2},
    [SM_WINDOW_SUM] = {4, .summaries = 3},
    [SM_WINDOW_MEAN] = {7, .summaries = 3},
    [SM_WINDOW_COUNT] = {4, .summaries = 3},
    [SM_WINDOW_MIN] = {4, .summaries = 3},
    [SM_WINDOW_MAX] = {4, .summaries = 3},
    [SM_WINDOW_VAR] = {25, .summaries = 3},
    [SM_WINDOW_MOMENTS] = {25, 3, .expands = true},
    [SM_WINDOW_MEDIAN] = {40, 1, .kernel = sm_slide_median},
    [SM_WINDOW_VALUES] = {.expands = true},
    [SM_WINDOW_SPECTRUM] = {.expands = true},
    [SM_WINDOW_BLOCK_STATE] = {.expands = true},
    [SM_WINDOW_CARRY] = {.kernel = sm_carry_states},
};

sm_extent sm_window_extent(const sm_window *w, size_t input, uint64_t first, uint64_t count)
{
    const sm_recurrence *r = &w->recurrence;
    const int64_t begin = w->origin + (int64_t)(first * w->step),
                  end = begin + (int64_t)((count - 1) * w->step + w->size), pad = (int64_t)r->pad;
    if (w->kind == SM_WINDOW_CARRY) return (sm_extent){0, end};
    if (w->kind != SM_WINDOW_RECURRENCE) return (sm_extent){begin, end};
    const int64_t block = (int64_t)r->block;
    if (input == 1) return (sm_extent){(begin + pad) / block, (end + pad - 1) / block + 1};
    const int64_t last = (int64_t)w->length + pad;
    return (sm_extent){(int64_t)sm_recurrence_start(r, (uint64_t)(begin + pad)) - pad,
                       r->both_ways ? last - (int64_t)sm_recurrence_start(r, (uint64_t)(last - end))
                                    : end};
}

sm_pick sm_window_needs(const sm_window *w, size_t input, uint64_t first, uint64_t count)
{
    const sm_extent extent = sm_window_extent(w, input, first, count);
    int64_t low = extent.first, high = extent.end;
    if (input == 1) return sm_pick_range((uint64_t)low, (uint64_t)(high - low));
    const int64_t length = (int64_t)w->length;
    const bool mirrors = w->edge >= SM_EDGE_REFLECT;
    const int64_t least_high = mirrors ? 1 - extent.first : 1,
                  most_low = mirrors ? 2 * length - 1 - extent.end : length - 1;
    if (extent.first < 0) low = 0, high = high > least_high ? high : least_high;
    if (extent.end > length && most_low < low) low = most_low > 0 ? most_low : 0;
    return sm_pick_range((uint64_t)low, (uint64_t)((high < length ? high : length) - low));
}

/* The longest extent for so many results. */
static uint64_t most_rows(const sm_window *w, size_t input, uint64_t count)
{
    const sm_recurrence *r = &w->recurrence;
    const uint64_t rows = sm_add(sm_mul(count - 1, w->step), w->size);
    if (w->kind == SM_WINDOW_CARRY) return w->result_length;
    if (w->kind != SM_WINDOW_RECURRENCE) return rows;
    if (input == 1) return rows / r->block + 2;
    return sm_min(w->length + 2 * r->pad,
                  sm_add(rows, (r->both_ways ? 2 : 1) * (r->block - 1 + r->warm_up)));
}

uint64_t sm_window_most_needed(const sm_window *w, size_t input, uint64_t count)
{
    return sm_max(most_rows(w, input, count), input ? 0 : w->recurrence.pad + 1);
}

/* A long tile is taken in segments, whose panels stay in the cache unless the window is long. */
sm_panel_layout sm_window_layout(const sm_window *w, uint64_t count, uint64_t lanes)
{
    const kind_traits *kind = &traits[w->kind];
    const sm_recurrence *r = &w->recurrence;
    const uint64_t segment = sm_max(SEGMENT_ROWS, sm_mul(4, most_rows(w, 0, 1))) /
                             sm_max(w->step, w->result_width / w->width);
    sm_panel_layout layout = {lanes > FEW_LANES && !kind->kernel,
                              .count = sm_min(count, sm_max(1, segment)), .kernel = kind->kernel};
    /* Memory is fetched in pairs of cache lines. */
    layout.lanes = !layout.wide ? 1 : lanes < MANY_LANES ? SM_WIDEST : 2 * SM_WIDEST;
    /* An odd edge takes one more row. */
    layout.rows[0] = sm_add(most_rows(w, 0, layout.count), 1);
    layout.rows[1] = r->carried ? most_rows(w, 1, layout.count) : 0;
    layout.results = sm_add(sm_mul(layout.rows[0], w->width), sm_mul(layout.rows[1], r->order));
    /* Panels of an odd size do not evict one another's rows. */
    layout.size =
        sm_add(layout.results, kind->expands ? sm_mul(layout.count, w->result_width) : 0) | 1;
    layout.work = sm_mul((uint64_t)kind->summaries,
                         kind->kernel ? sm_mul(w->size, w->width) : sm_min(w->size, layout.count)) +
                  4 * r->order + SM_SPARE_ROWS + 2 * w->spectrum.points;
    return layout;
}

static uint64_t strip_bytes(const sm_window *w, uint64_t count, uint64_t lanes)
{
    const sm_panel_layout layout = sm_window_layout(w, count, lanes);
    const uint64_t vector_bytes = sizeof(double) * (layout.wide ? SM_WIDEST : 1);
    return sm_add(sm_max(SM_STRIP_BYTES, sm_mul(layout.size, layout.lanes * sizeof(double))),
                  sm_mul(layout.work, vector_bytes));
}

uint64_t sm_window_fold(const sm_window *w, uint64_t count, uint64_t lanes)
{
    const uint64_t period = w->kind == SM_WINDOW_RECURRENCE ? w->recurrence.block
                            : w->kind < SM_WINDOW_MEDIAN    ? w->size
                                                            : 1;
    const uint64_t length = count / SM_WIDEST / period * period;
    const bool folds = lanes <= FEW_LANES && length && !traits[w->kind].kernel &&
                       strip_bytes(w, length, SM_WIDEST) <= MOST_FOLDED_BYTES;
    return folds ? length : 0;
}

uint64_t sm_window_work_bytes(const sm_window *w, uint64_t count, uint64_t lanes)
{
    const uint64_t folded = count < SM_WIDEST ? 0 : strip_bytes(w, count / SM_WIDEST, SM_WIDEST);
    return sm_max(strip_bytes(w, count, lanes), sm_min(folded, MOST_FOLDED_BYTES));
}

static double kernel_cost(const sm_window *w, double rows, double count)
{
    const sm_recurrence *r = &w->recurrence;
    const double size = (double)w->size, width = (double)w->width, order = (double)r->order;
    const double points = (double)w->spectrum.points, step = fmax(3, order * 2.5 * PER_PRODUCT);
    switch (w->kind) {
    case SM_WINDOW_MEDIAN: return rows * width * (traits[w->kind].per_row + size * width / 16);
    case SM_WINDOW_WEIGHTED: return count * size * PER_PRODUCT;
    case SM_WINDOW_SPECTRUM:
        return count * points * (log2(points) * (w->spectrum.chirp ? 2 : 1) + 4);
    case SM_WINDOW_RECURRENCE:
        return rows * step * (r->both_ways ? 2 : 1) *
               (1 + (double)r->warm_up / (double)r->block / 3);
    case SM_WINDOW_BLOCK_STATE: return rows * step;
    case SM_WINDOW_CARRY: return rows * order * order * 10;
    default: return rows * traits[w->kind].per_row;
    }
}

double sm_window_cost(const sm_window *w, uint64_t count, uint64_t lanes)
{
    const uint64_t folded = sm_window_fold(w, count, lanes), rest = count - folded * SM_WIDEST;
    if (folded)
        return (double)lanes * sm_window_cost(w, folded, SM_WIDEST) +
               (rest ? sm_window_cost(w, rest, lanes) : 0);
    const sm_panel_layout layout = sm_window_layout(w, count, lanes);
    const double rows = (double)layout.rows[0], results = (double)layout.count;
    const double moved = rows * (double)w->width + results * (double)w->result_width;
    return (double)count / results * (double)(layout.wide ? sm_ceil_div(lanes, SM_WIDEST) : lanes) *
           (moved * PER_PACKED_ROW / (layout.wide ? 1 : 4) + kernel_cost(w, rows, results));
}
