/* Rolling statistics, after van Herk and Gil and Werman. The axis is cut into blocks as long as the
 * window, which then is the end of one block and the start of the next. Both are running summaries,
 * so the cost does not grow with the window, and nothing is ever subtracted. */
#include "kernel/vector.h"
#include "kernel/window.h"

/* Of some values. `value` is their sum, extreme or mean. */
typedef struct {
    vec count, value, squares;
} summary;

SM_INLINE summary of_nothing(sm_window_kind kind)
{
    const double value = kind == SM_WINDOW_MIN ? INFINITY : kind == SM_WINDOW_MAX ? -INFINITY : 0;
    return (summary){SPLAT(0.0), SPLAT(value), SPLAT(0.0)};
}

SM_INLINE summary of_row(sm_window_kind kind, const vec *row, size_t component_step)
{
    const vec x = *row, zero = SPLAT(0.0);
    if (kind == SM_WINDOW_TOTAL) return (summary){zero, x, zero};
    if (kind == SM_WINDOW_MOMENTS && component_step)
        return (summary){x, row[component_step], row[2 * component_step]};
    const vec value = SELECT(x == x, x, of_nothing(kind).value);
    /* The squares of an infinity are NaN. */
    return (summary){SELECT(x == x, SPLAT(1.0), zero), value, value * zero};
}

SM_INLINE summary join(sm_window_kind kind, summary a, summary b)
{
    summary both = {a.count + b.count, a.value + b.value, SPLAT(0.0)};
    if (kind == SM_WINDOW_MIN) both.value = LEAST(a.value, b.value);
    if (kind == SM_WINDOW_MAX) both.value = MOST(a.value, b.value);
    if (kind != SM_WINDOW_MOMENTS) return both;
    const vec gap = b.value - a.value, shift = gap * (b.count / MOST(both.count, SPLAT(1.0)));
    both.value = a.value + shift;
    both.squares = a.squares + b.squares + gap * a.count * shift;
    return both;
}

/* A product with the reciprocal, and one correction, take less time than a division. */
SM_INLINE vec divide(vec x, vec divisor, vec reciprocal)
{
    const vec near = x * reciprocal, nearer = FUSED(FUSED(-near, divisor, x), reciprocal, near);
    return SELECT(nearer == nearer, nearer, near);
}

SM_INLINE vec statistic(sm_window_kind kind, summary s, double least, double ddof)
{
    const vec freedom = s.count - ddof, nan = SPLAT((double)NAN);
    const vec value = kind == SM_WINDOW_MEAN      ? s.value / s.count
                      : kind == SM_WINDOW_COUNT   ? s.count
                      : kind == SM_WINDOW_MOMENTS ? SELECT(freedom > 0, s.squares / freedom, nan)
                                                  : s.value;
    return SELECT(s.count >= least, value, nan);
}

SM_INLINE bool roll(const sm_window *w, sm_window_panel *p, sm_window_kind kind)
{
    const size_t size = w->size, count = p->count, apart = p->results.component_step;
    const size_t components = w->width > 1 ? p->inputs->component_step : 0;
    const bool finished = w->kind != SM_WINDOW_MOMENTS;
    const double least = w->least, ddof = w->ddof;
    const vec divisor = SPLAT(w->divisor), reciprocal = 1 / divisor;
    vec *const in = p->inputs->data, *const out = finished ? in : p->results.data;
    summary *const ends = p->work;

    for (size_t begin = 0, next = size - p->first % size; begin < count;
         begin = next, next += size) {
        const size_t end = next < count ? next : count;
        summary s = of_nothing(kind);
        for (size_t i = next; i > end; i--) s = join(kind, s, of_row(kind, in + i - 1, components));
        for (size_t i = end; i-- > begin;) {
            s = join(kind, s, of_row(kind, in + i, components));
            if (kind == SM_WINDOW_TOTAL)
                in[i] = s.value;
            else
                ends[i - begin] = s;
        }
        s = of_nothing(kind);
        for (size_t i = next; i < begin + size; i++)
            s = join(kind, s, of_row(kind, in + i, components));
        for (size_t i = begin; i < end; i++) {
            if (i > begin) s = join(kind, s, of_row(kind, in + i + size - 1, components));
            if (kind == SM_WINDOW_TOTAL) {
                out[i] = divide(in[i] + s.value, divisor, reciprocal);
                continue;
            }
            const summary all = join(kind, ends[i - begin], s);
            out[i] = finished ? statistic(kind, all, least, ddof) : all.count;
            if (!finished) out[apart + i] = all.value, out[2 * apart + i] = all.squares;
        }
    }
    if (finished) p->results = *p->inputs;
    return true;
}

#define ROLL(name, kind)                                     \
    static bool name(const sm_window *w, sm_window_panel *p) \
    {                                                        \
        return roll(w, p, kind);                             \
    }

ROLL(roll_total, SM_WINDOW_TOTAL)
ROLL(roll_sum, SM_WINDOW_SUM)
ROLL(roll_mean, SM_WINDOW_MEAN)
ROLL(roll_count, SM_WINDOW_COUNT)
ROLL(roll_min, SM_WINDOW_MIN)
ROLL(roll_max, SM_WINDOW_MAX)
ROLL(roll_moments, SM_WINDOW_MOMENTS)
