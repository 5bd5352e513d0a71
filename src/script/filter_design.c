/* Designing filters. Their coefficients are constants. */
#include "numeric/filters.h"
#include "script/filtering.h"

#include <math.h>

/* Frequencies become fractions of the Nyquist frequency. */
static sm_status read_edges(const sm_call *call, sm_object given, size_t count, double *edges)
{
    sm_numbers asked;
    double rate = 2;
    const sm_object fs = sm_argument(call, "fs");
    if (!sm_is_none(fs)) SM_TRY(sm_to_positive(call, fs, &rate));
    SM_TRY(sm_to_vector(call, given, &asked));
    if (asked.count != count)
        return sm_refuse_object(call, given,
                                count == 1 ? "one frequency for this kind of filter"
                                           : "two frequencies for a band");
    for (size_t i = 0; i < count; i++) {
        edges[i] = asked.values[i] / (rate / 2);
        if (edges[i] <= 0 || edges[i] >= 1)
            return sm_call_fail(call,
                                "%s must lie between 0 and the Nyquist frequency, %g, but has %g%s",
                                given.role, rate / 2, asked.values[i],
                                rate == 2 ? "; give the sampling rate as fs" : "");
    }
    if (count == 2 && edges[0] >= edges[1])
        return sm_call_fail(call, "the band's edges must rise, but are %g and %g", asked.values[0],
                            asked.values[1]);
    return SM_OK;
}

static sm_status return_sections(const sm_call *call, const sm_zpk *filter, sm_object *result)
{
    double sos[3 * SM_MOST_DESIGNED];
    return sm_return_numbers(call, sos, 2, (uint64_t[]){sm_zpk_sections(*filter, sos), 6}, result);
}

static sm_status return_polynomials(const sm_call *call, const double *b, const double *a,
                                    uint64_t count, sm_object *result)
{
    sm_object both[2];
    SM_TRY(sm_return_numbers(call, b, 1, &count, &both[0]));
    SM_TRY(sm_return_numbers(call, a, 1, &count, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

static sm_status butter(const sm_call *call, sm_object *result)
{
    /* Each row is in the order of sm_band. */
    static const char *const bands[] = {"lowpass", "highpass", "bandpass", "bandstop", "low",
                                        "high",    "band",     "stop",     "lp",       "hp",
                                        "bp",      "bs",       NULL};
    static const char *const outputs[] = {"ba", "sos", NULL};
    int named, in_sections;
    uint64_t order = 0;
    double edges[2];
    SM_TRY(sm_to_choice(call, sm_argument(call, "btype"), bands, &named));
    SM_TRY(sm_to_choice(call, sm_argument(call, "output"), outputs, &in_sections));
    SM_TRY(sm_to_count(call, sm_argument(call, "N"), 1, &order));
    if (!order || order > SM_MOST_DESIGNED / 2)
        return sm_call_fail(call, "the order N must be from 1 to %d", SM_MOST_DESIGNED / 2);
    if (sm_flag(call, "analog"))
        return sm_call_fail(call, "an analog filter cannot be run on samples; give fs instead");
    const sm_band band = (sm_band)(named % 4);
    SM_TRY(read_edges(call, sm_argument(call, "Wn"), band >= SM_BANDPASS ? 2 : 1, edges));

    sm_zpk filter = sm_butterworth(order);
    sm_zpk_digitize(&filter, band, edges);
    if (in_sections) return return_sections(call, &filter, result);
    double b[SM_MOST_DESIGNED + 1], a[SM_MOST_DESIGNED + 1];
    sm_polynomial_of(filter.zeros, filter.zero_count, filter.gain, b);
    sm_polynomial_of(filter.poles, filter.pole_count, 1, a);
    return return_polynomials(call, b, a, filter.pole_count + 1, result);
}

static sm_status iirnotch(const sm_call *call, sm_object *result)
{
    double centre, quality;
    SM_TRY(read_edges(call, sm_argument(call, "w0"), 1, &centre));
    SM_TRY(sm_to_positive(call, sm_argument(call, "Q"), &quality));
    const double gain = 1 / (1 + tan(centre / quality * M_PI / 2)), cosine = cos(centre * M_PI);
    return return_polynomials(call, (double[]){gain, gain * (-2 * cosine), gain},
                              (double[]){1, -2 * gain * cosine, 2 * gain - 1}, 3, result);
}

static sm_status tf2sos(const sm_call *call, sm_object *result)
{
    sm_numbers b, a;
    SM_TRY(sm_to_vector(call, sm_argument(call, "b"), &b));
    SM_TRY(sm_to_vector(call, sm_argument(call, "a"), &a));
    while (a.count > 1 && *a.values == 0) a.values++, a.count--;
    if (*a.values == 0) return sm_call_fail(call, "a must not be all 0");
    size_t delay = 0, tiny = 0;
    while (delay + 1 < b.count && b.values[delay] == 0) delay++;
    while (tiny + 1 < b.count && fabs(b.values[tiny] / *a.values) <= 1e-14) tiny++;
    if (tiny > delay || b.values[delay] == 0)
        return sm_call_fail(call,
                            "b begins with numbers that are too small to find its zeros from; "
                            "design the filter with output=\"sos\"");
    if (b.count > SM_MOST_DESIGNED + 1 || a.count > SM_MOST_DESIGNED + 1)
        return sm_call_fail(call, "b and a can have %d coefficients each", SM_MOST_DESIGNED + 1);
    sm_zpk filter;
    if (!sm_zpk_of_polynomials(b.values + delay, b.count - delay, a.values, a.count, &filter))
        return sm_call_fail(call, "the roots of b and a cannot be found");
    return return_sections(call, &filter, result);
}

const sm_function sm_filter_design_functions[] = {
    {"signal.butter", "N, Wn, btype='low', analog=False, output='ba', fs=None", butter, 0,
     SM_DROPS_LABELS},
    {"signal.iirnotch", "w0, Q, fs=2.0", iirnotch, 0, SM_DROPS_LABELS},
    {"signal.tf2sos", "b, a", tf2sos, 0, SM_DROPS_LABELS},
    {0},
};
