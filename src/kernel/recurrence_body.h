/* Recursive filters in the transposed second direct form, and running sums. */
#include "kernel/vector.h"
#include "kernel/window.h"

#define UNROLLED _Pragma("GCC unroll 8")

enum { HELD_SECTIONS = 6 };

/* Rows to go through, and where their results go, which may be the same place. */
typedef struct {
    const vec *from;
    vec *to;
    ptrdiff_t from_step, to_step, count;
} stretch;

SM_INLINE void run_held(const double *restrict sos, size_t sections, vec *state, stretch s)
{
    vec z[2 * HELD_SECTIONS];
    UNROLLED for (size_t k = 0; k < sections; k++) z[2 * k] = state[2 * k],
                                                         z[2 * k + 1] = state[2 * k + 1];
    for (ptrdiff_t i = 0; i < s.count; i++) {
        vec x = s.from[i * s.from_step];
        UNROLLED for (size_t k = 0; k < sections; k++)
        {
            const double *c = sos + 6 * k;
            const vec y = FUSED(SPLAT(c[0]), x, z[2 * k]);
            z[2 * k] = FUSED(SPLAT(c[4]), -y, FUSED(SPLAT(c[1]), x, z[2 * k + 1]));
            z[2 * k + 1] = FUSED(SPLAT(c[5]), -y, c[2] * x);
            x = y;
        }
        s.to[i * s.to_step] = x;
    }
    UNROLLED for (size_t k = 0; k < sections; k++) state[2 * k] = z[2 * k],
                                                             state[2 * k + 1] = z[2 * k + 1];
}

/* A constant number of sections keeps their states in registers. */
static void run_sections(const double *sos, size_t sections, vec *state, stretch s)
{
    for (size_t done = 0; done < sections; done += HELD_SECTIONS) {
        const double *c = sos + 6 * done;
        switch (sections - done) {
        case 1: run_held(c, 1, state + 2 * done, s); break;
        case 2: run_held(c, 2, state + 2 * done, s); break;
        case 3: run_held(c, 3, state + 2 * done, s); break;
        case 4: run_held(c, 4, state + 2 * done, s); break;
        case 5: run_held(c, 5, state + 2 * done, s); break;
        default: run_held(c, HELD_SECTIONS, state + 2 * done, s);
        }
        s.from = s.to, s.from_step = s.to_step;
    }
}

/* This form magnifies rounding errors, so it rounds just as SciPy does. */
static void run_direct(const double *b, size_t order, vec *restrict z, stretch s)
{
    const double *a = b + order + 1;
    for (ptrdiff_t i = 0; i < s.count; i++) {
        const vec x = s.from[i * s.from_step], y = z[0] + b[0] * x;
        for (size_t k = 1; k < order; k++) z[k - 1] = z[k] + b[k] * x - a[k] * y;
        z[order - 1] = b[order] * x - a[order] * y;
        s.to[i * s.to_step] = y;
    }
}

static void run(const sm_recurrence *r, vec *state, stretch s)
{
    if (r->form == SM_FORM_SECTIONS) run_sections(r->coefficients, r->order / 2, state, s);
    if (r->form == SM_FORM_DIRECT) run_direct(r->coefficients, r->order, state, s);
    if (r->form != SM_FORM_SUM) return;
    vec sum = *state;
    for (ptrdiff_t i = 0; i < s.count; i++) s.to[i * s.to_step] = sum += s.from[i * s.from_step];
    *state = sum;
}

/* Changes only the state, after which there is room for SM_SPARE_ROWS. */
static void pass_over(const sm_recurrence *r, vec *state, const vec *from, ptrdiff_t step,
                      ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i += SM_SPARE_ROWS)
        run(r, state,
            (stretch){from + i * step, state + r->order, step, 1,
                      count - i < SM_SPARE_ROWS ? count - i : SM_SPARE_ROWS});
}

static void start_from(const sm_recurrence *r, vec *state, const vec *value)
{
    for (size_t k = 0; k < r->order; k++) state[k] = value ? r->steady[k] * *value : SPLAT(0.0);
}

/* Number k of the state after the value `last`. */
static vec warm_up(const sm_recurrence *r, size_t k, const vec *last, ptrdiff_t step)
{
    const double *weights = r->weights + k * r->warm_up;
    vec sums[SM_WARM_STEP];
    UNROLLED for (int i = 0; i < SM_WARM_STEP; i++) sums[i] = SPLAT(0.0);
    for (ptrdiff_t t = 0; t < (ptrdiff_t)r->spans[k]; t += SM_WARM_STEP) {
        UNROLLED for (int i = 0; i < SM_WARM_STEP; i++) sums[i] =
            FUSED(SPLAT(weights[t + i]), last[(t + i) * step], sums[i]);
    }
    UNROLLED for (int i = 1; i < SM_WARM_STEP; i++) sums[0] += sums[i];
    return sums[0];
}

/* A state that has met NaN or infinity never recovers. */
static bool is_sound(const sm_recurrence *r, const vec *state)
{
    const double *values = (const double *)state;
    for (size_t i = 0; r->form != SM_FORM_SUM && i < r->order * SM_LANES; i++)
        if (!isfinite(values[i])) return false;
    return true;
}

/* Replaces the positions from `first` to before `end` by their results. `rows` begins with the
 * first that they need. Blocks are taken last to first, so that each warms up on values that are
 * still the input's. */
static bool sweep(const sm_recurrence *r, const sm_window_panel *p, vec *rows, ptrdiff_t step,
                  uint64_t first, uint64_t end)
{
    const uint64_t base = sm_recurrence_start(r, first);
    const vec *carried = p->inputs[1].data;
    vec *state = p->work;
    for (uint64_t start; end > first; end = start) {
        start = (end - 1) / r->block * r->block;
        vec *block = rows + (ptrdiff_t)(start - base) * step;
        if (start == 0) start_from(r, state, r->primed ? block : NULL);
        for (size_t k = 0; start && k < r->order; k++)
            state[k] = carried
                           ? carried[k * p->inputs[1].component_step + (start - base) / r->block]
                           : warm_up(r, k, block - step, -step);
        run(r, state, (stretch){block, block, step, step, (ptrdiff_t)(end - start)});
        if (!is_sound(r, state)) return false;
    }
    return true;
}

static bool recur(const sm_window *w, sm_window_panel *p)
{
    const sm_recurrence *r = &w->recurrence;
    const uint64_t length = w->length + 2 * r->pad;
    const uint64_t first = p->first * w->step + (uint64_t)(w->origin + (int64_t)r->pad),
                   end = first + (p->count - 1) * w->step + 1, base = sm_recurrence_start(r, first);
    vec *rows = p->inputs->data;
    p->results = (sm_rows){rows + (first - base), w->step, 0};
    if (!r->both_ways) return sweep(r, p, rows, 1, first, end);
    const uint64_t far = length - sm_recurrence_start(r, length - end);
    return sweep(r, p, rows, 1, first, far) &&
           sweep(r, p, rows + (far - 1 - base), -1, length - end, length - first);
}

static bool find_block_states(const sm_window *w, sm_window_panel *p)
{
    const sm_recurrence *r = &w->recurrence;
    vec *state = p->work, *out = p->results.data;
    for (size_t i = 0; i < p->count; i++) {
        const vec *block = (const vec *)p->inputs->data + i * w->step;
        start_from(r, state, r->primed && p->first + i == 0 ? block : NULL);
        pass_over(r, state, block, 1, (ptrdiff_t)w->size);
        if (!is_sound(r, state)) return false;
        for (size_t k = 0; k < r->order; k++) out[k * p->results.component_step + i] = state[k];
    }
    return true;
}
