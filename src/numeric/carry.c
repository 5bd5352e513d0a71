/* A linear recurrence composes: its state after a block is what the block alone would leave, plus a
 * fixed matrix times the state before it. Near a slow pole that product cancels many digits, so it
 * is made in pairs of doubles. */
#include "numeric/window.h"

#include <math.h>

typedef struct {
    double high, low;
} pair;

static pair add(pair a, pair b)
{
    const double sum = a.high + b.high, part = sum - a.high;
    if (!isfinite(sum)) return (pair){sum, 0};
    const double low = (a.high - (sum - part)) + (b.high - part) + (a.low + b.low),
                 high = sum + low;
    return (pair){high, low - (high - sum)};
}

/* sum + a * b */
static pair add_product(pair sum, pair a, pair b)
{
    const double high = a.high * b.high;
    return add(sum, (pair){high, fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)});
}

/* One step of a filter in the direct form, of which a section is one of order 2. */
static pair step(const double *b, const double *a, size_t order, pair *state, pair x)
{
    const pair y = add_product(state[0], (pair){b[0], 0}, x);
    for (size_t k = 1; k <= order; k++) {
        const pair next = k < order ? state[k] : (pair){0, 0};
        state[k - 1] = add_product(add_product(next, (pair){b[k], 0}, x), (pair){-a[k], 0}, y);
    }
    return y;
}

void sm_recurrence_transition(const sm_recurrence *r, double *transition)
{
    const size_t order = r->order, part = r->form == SM_FORM_SECTIONS ? 2 : order;
    for (size_t column = 0; column < order; column++) {
        pair *state = (pair *)transition + column * order;
        for (size_t k = 0; k < order; k++) state[k] = (pair){k == column, 0};
        for (uint64_t i = 0; i < r->block && r->form != SM_FORM_SUM; i++) {
            pair x = {0, 0};
            for (size_t k = 0; k < order; k += part) {
                const double *b = r->coefficients + 3 * k;
                x = step(b, b + part + 1, part, state + k, x);
            }
        }
    }
}

bool sm_carry_states(const sm_window *w, sm_window_panel *p)
{
    const size_t order = w->recurrence.order, apart = p->inputs->component_step;
    const pair *transition = (const pair *)w->recurrence.transition;
    double *rows = p->inputs->data;
    pair *state = p->work, *next = state + order;
    for (size_t k = 0; k < order; k++) state[k] = (pair){0, 0};
    for (size_t i = 0; i < p->first + p->count; i++) {
        for (size_t k = 0; k < order; k++) {
            next[k] = (pair){rows[k * apart + i], 0};
            for (size_t j = 0; j < order; j++)
                next[k] = add_product(next[k], transition[j * order + k], state[j]);
            rows[k * apart + i] = state[k].high;
        }
        for (size_t k = 0; k < order; k++) state[k] = next[k];
    }
    p->results = (sm_rows){rows + p->first, 1, apart};
    return true;
}
