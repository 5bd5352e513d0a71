/* The median of a window, whose values are kept in order as it slides. */
#include "numeric/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double *values;
    size_t count;
} sorted;

static int compare(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* How many are less than `value`. */
static size_t rank_of(const sorted *s, double value)
{
    size_t low = 0;
    for (size_t left = s->count; left > 1; left -= left / 2)
        low += s->values[low + left / 2 - 1] < value ? left / 2 : 0;
    return low + (s->count && s->values[low] < value);
}

/* Only the values between the two move. NaN is never among them. */
static void replace(sorted *s, double old, double new)
{
    const size_t gap = isnan(old) ? s->count : rank_of(s, old);
    size_t place = isnan(new) ? s->count : rank_of(s, new);
    place -= place > gap;
    if (place > gap)
        memmove(s->values + gap, s->values + gap + 1, (place - gap) * sizeof new);
    else
        memmove(s->values + place + 1, s->values + place, (gap - place) * sizeof new);
    if (!isnan(new)) s->values[place] = new, s->count++;
    if (!isnan(old)) s->count--;
}

/* Adding 0 makes it the same whichever of two zeros came first. */
static double middle_of(const sorted *s)
{
    const double *upper = s->values + s->count / 2;
    return (s->count % 2 ? *upper : (upper[-1] + *upper) / 2) + 0.0;
}

bool sm_slide_median(const sm_window *w, sm_window_panel *p)
{
    double *rows = p->inputs->data;
    const size_t apart = p->inputs->component_step;
    sorted s = {p->work, 0};
    for (size_t k = 0; k < w->width; k++)
        for (const double *x = rows + k * apart; x < rows + k * apart + w->size; x++)
            if (!isnan(*x)) s.values[s.count++] = *x;
    qsort(s.values, s.count, sizeof *s.values, compare);

    for (size_t i = 0; i < p->count; i++) {
        const double median = (double)s.count >= w->least ? middle_of(&s) : NAN;
        for (size_t k = 0; k < w->width && i + 1 < p->count; k++)
            replace(&s, rows[k * apart + i], rows[k * apart + i + w->size]);
        rows[i] = median;
    }
    p->results = *p->inputs;
    return true;
}
