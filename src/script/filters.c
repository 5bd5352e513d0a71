/* Running the filters of scipy.signal. */
#include "numeric/filters.h"

#include "base/checked.h"
#include "script/filtering.h"

#include <math.h>

/* A filter, and how it is run. */
typedef struct {
    sm_variable x;
    int axis;
    sm_type dtype;
    sm_recurrence recurrence;
    sm_edge edge;
    uint64_t step;
} filtering;

static sm_status return_signal(const sm_call *call, const filtering *f, const sm_node *values,
                               sm_object *result)
{
    return sm_return_filtered(call, f->x, values, f->dtype, SM_SCALED, result);
}

static sm_status run_recursive(const sm_call *call, filtering *f, sm_object *result)
{
    sm_recurrence *r = &f->recurrence;
    double *steady;
    if (r->order > SM_MOST_ORDER)
        return sm_call_fail(call, "a recursive filter can have the order %d, not %zu",
                            SM_MOST_ORDER, r->order);
    if (!sm_recurrence_is_stable(r))
        return sm_call_fail(call,
                            "the filter is unstable: it has a pole on or outside the unit circle%s",
                            r->form == SM_FORM_DIRECT
                                ? ". Rounding does that to b and a of a high order, so design it "
                                  "with output=\"sos\"; for a running sum, use cumsum"
                                : "");
    SM_TRY(SM_RESERVE(call, steady, r->order));
    sm_recurrence_steady_state(r, steady);
    r->steady = steady;
    r->warm_up = sm_recurrence_memory(r, SM_LONGEST_WARM_UP);
    if (r->warm_up <= SM_LONGEST_WARM_UP) {
        double *weights;
        uint64_t *spans;
        SM_TRY(SM_RESERVE(call, weights, r->order * r->warm_up));
        SM_TRY(SM_RESERVE(call, spans, r->order));
        sm_recurrence_warming(r, weights, spans);
        r->weights = weights;
        r->spans = spans;
    }
    return return_signal(
        call, f, sm_node_recurrence(call->graph, f->x.node, f->axis, *r, f->edge, f->step), result);
}

/* Result i is the sum of weights[k] * x[i * step + origin + k]. */
static sm_status run_weights(const sm_call *call, const filtering *f, const double *weights,
                             size_t count, int64_t origin, sm_object *result)
{
    const sm_window window = {SM_WINDOW_WEIGHTED, origin, count, f->step, .edge = f->edge,
                              .weights = weights};
    return return_signal(call, f, sm_node_window(call->graph, f->x.node, f->axis, window), result);
}

/* Makes the filter run both ways, by the arguments padtype and padlen. */
static sm_status read_padding(const sm_call *call, size_t taps, filtering *f)
{
    static const char *const names[] = {"odd", "even", "constant", NULL};
    static const sm_edge edges[] = {SM_EDGE_ODD, SM_EDGE_MIRROR, SM_EDGE_NEAREST};
    const sm_object padtype = sm_argument(call, "padtype");
    const bool decimates = !sm_is_none(sm_argument(call, "q"));
    sm_recurrence *r = &f->recurrence;
    int named = 0;
    r->both_ways = r->primed = true;
    if (sm_is_none(padtype) && !decimates) return SM_OK;
    r->pad = 3 * taps;
    if (!decimates) SM_TRY(sm_to_choice(call, padtype, names, &named));
    SM_TRY(sm_to_count(call, sm_argument(call, "padlen"), 0, &r->pad));
    f->edge = edges[named];
    if (f->x.node->shape[f->axis] > r->pad) return SM_OK;
    return sm_call_fail(call,
                        "axis %d of %s must be longer than the %llu values that pad it; check "
                        "the argument axis%s",
                        f->axis, sm_show_variable(&f->x).text, (unsigned long long)r->pad,
                        decimates ? "" : ", or lower padlen");
}

static sm_status run_sections(const sm_call *call, filtering *f, const double *sos, size_t count,
                              bool both_ways, sm_object *result)
{
    size_t short_b = 0, short_a = 0;
    for (size_t i = 0; i < count; i++) {
        short_b += sos[6 * i + 2] == 0;
        short_a += sos[6 * i + 5] == 0;
    }
    f->recurrence = (sm_recurrence){SM_FORM_SECTIONS, 2 * count, .coefficients = sos};
    if (both_ways) SM_TRY(read_padding(call, 2 * count + 1 - sm_min(short_b, short_a), f));
    return run_recursive(call, f, result);
}

static sm_status sosfilt(const sm_call *call, sm_object *result)
{
    filtering f = {.step = 1};
    sm_numbers sos;
    const sm_object given = sm_argument(call, "sos");
    SM_TRY(sm_to_numbers(call, given, &sos));
    if (sos.ndim < 1 || sos.ndim > 2 || sos.shape[sos.ndim - 1] != 6)
        return sm_refuse_object(call, given, "rows of 6 numbers, as from output=\"sos\"");
    for (size_t i = 3; i < sos.count; i += 6)
        if (sos.values[i] != 1) return sm_call_fail(call, "sos[:, 3] must be all 1");
    SM_TRY(sm_read_signal(call, &f.x, &f.axis));
    f.dtype = sm_float_type(sm_result_type(sos.dtype, f.x.dtype));
    return run_sections(call, &f, sos.values, sos.count / 6, call->function->variant, result);
}

/* Without feedback, a pass in each direction is one with the autocorrelation of b. */
static sm_status run_finite(const sm_call *call, const filtering *f, const double *b, size_t count,
                            sm_object *result)
{
    const bool both_ways = f->recurrence.both_ways;
    const size_t size = both_ways ? 2 * count - 1 : count;
    double *weights;
    SM_TRY(SM_RESERVE(call, weights, size));
    for (size_t lag = 0; lag < count; lag++) {
        double sum = both_ways ? 0 : b[lag];
        for (size_t k = lag; both_ways && k < count; k++) sum += b[k] * b[k - lag];
        weights[count - 1 - lag] = sum;
        if (both_ways) weights[count - 1 + lag] = sum;
    }
    return run_weights(call, f, weights, size, 1 - (int64_t)count, result);
}

static sm_status lfilter(const sm_call *call, sm_object *result)
{
    filtering f = {.step = 1};
    sm_numbers b, a;
    double *both;
    SM_TRY(sm_to_vector(call, sm_argument(call, "b"), &b));
    SM_TRY(sm_to_vector(call, sm_argument(call, "a"), &a));
    SM_TRY(sm_read_signal(call, &f.x, &f.axis));
    if (*a.values == 0) return sm_call_fail(call, "a[0] must not be 0");
    const size_t taps = sm_max(b.count, a.count);
    SM_TRY(SM_RESERVE(call, both, 2 * taps));
    bool feeds_back = false;
    for (size_t k = 0; k < b.count; k++) both[k] = b.values[k] / *a.values;
    for (size_t k = 0; k < a.count; k++) {
        both[taps + k] = a.values[k] / *a.values;
        feeds_back |= k && a.values[k] != 0;
    }
    f.dtype = sm_float_type(sm_result_type(sm_result_type(b.dtype, a.dtype), f.x.dtype));
    f.recurrence = (sm_recurrence){SM_FORM_DIRECT, taps - 1, .coefficients = both};
    if (call->function->variant) SM_TRY(read_padding(call, taps, &f));
    if (feeds_back || (f.recurrence.both_ways && f.recurrence.pad + 1 < taps))
        return run_recursive(call, &f, result);
    return run_finite(call, &f, both, b.count, result);
}

/* With scipy.signal.firwin's low-pass filter under a Hamming window. */
static sm_status decimate_finite(const sm_call *call, const filtering *f, uint64_t order,
                                 sm_object *result)
{
    double *weights, sum = 0;
    SM_TRY(SM_RESERVE(call, weights, order + 1));
    for (uint64_t k = 0; k <= order; k++) {
        const double phase = M_PI * ((double)k - (double)order / 2) / (double)f->step;
        sum += weights[k] = (phase != 0 ? sin(phase) / phase : 1) *
                            (0.54 - 0.46 * cos(2 * M_PI * (double)k / (double)order));
    }
    for (uint64_t k = 0; k <= order; k++) weights[k] /= sum;
    const uint64_t ahead = sm_flag(call, "zero_phase") ? order / 2 : 0;
    return run_weights(call, f, weights, order + 1, (int64_t)ahead - (int64_t)order, result);
}

static sm_status decimate(const sm_call *call, sm_object *result)
{
    static const char *const kinds[] = {"iir", "fir", NULL};
    filtering f = {0};
    int finite;
    SM_TRY(sm_read_signal(call, &f.x, &f.axis));
    SM_TRY(sm_to_choice(call, sm_argument(call, "ftype"), kinds, &finite));
    SM_TRY(sm_to_count(call, sm_argument(call, "q"), finite ? 2 : 1, &f.step));
    if (!f.step) return sm_refuse_object(call, sm_argument(call, "q"), "an integer");
    uint64_t order = finite ? 20 * f.step : 8;
    SM_TRY(sm_to_count(call, sm_argument(call, "n"), 1, &order));
    f.dtype = f.x.dtype == SM_FLOAT32 ? SM_FLOAT32 : SM_FLOAT64;
    if (finite) return decimate_finite(call, &f, order, result);
    if (order > SM_MOST_DESIGNED)
        return sm_call_fail(call, "the order n can be at most %d", SM_MOST_DESIGNED);

    double *sos;
    SM_TRY(SM_RESERVE(call, sos, 3 * order + 3));
    sm_zpk filter = sm_chebyshev(order, 0.05);
    sm_zpk_digitize(&filter, SM_LOWPASS, &(double){0.8 / (double)f.step});
    return run_sections(call, &f, sos, sm_zpk_sections(filter, sos), sm_flag(call, "zero_phase"),
                        result);
}

const sm_function sm_filter_functions[] = {
    {"signal.sosfilt", "sos, x, axis=-1", sosfilt, 0, SM_DROPS_LABELS},
    {"signal.sosfiltfilt", "sos, x, axis=-1, padtype='odd', padlen=None", sosfilt, 1,
     SM_DROPS_LABELS},
    {"signal.lfilter", "b, a, x, axis=-1", lfilter, 0, SM_DROPS_LABELS},
    {"signal.filtfilt", "b, a, x, axis=-1, padtype='odd', padlen=None", lfilter, 1,
     SM_DROPS_LABELS},
    {"signal.decimate", "x, q, n=None, ftype='iir', axis=-1, zero_phase=True", decimate, 0,
     SM_DROPS_LABELS},
    {0},
};
