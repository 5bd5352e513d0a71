/* Welch's method: a window that gives the spectrum of each segment, and their average. */
#include "base/checked.h"
#include "script/filtering.h"

#include <math.h>

enum { DEFAULT_SEGMENT = 256, COSINE_TERMS = 5 };

static const char *const taper_names[] = {"hann",           "hann_periodic", "hamming", "blackman",
                                          "blackmanharris", "flattop",       "boxcar",  NULL};
static const double taper_terms[][COSINE_TERMS] = {
    {0.5, -0.5},
    {0.5, -0.5},
    {0.54, -0.46},
    {0.42, -0.5, 0.08},
    {0.35875, -0.48829, 0.14128, -0.01168},
    {0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368},
    {1},
};

/* The arguments window and nperseg, for an axis of this length. */
static sm_status read_taper(const sm_call *call, uint64_t length, sm_numbers *taper)
{
    const sm_object window = sm_argument(call, "window");
    uint64_t size = 0;
    SM_TRY(sm_to_count(call, sm_argument(call, "nperseg"), 1, &size));
    const sm_object name = sm_item_count(window) ? sm_item(window, 0) : window;
    if (name.kind != SM_OBJECT_STRING) {
        SM_TRY(sm_to_vector(call, window, taper));
        if (taper->count <= length && (!size || size == taper->count)) return SM_OK;
        return sm_call_fail(
            call, "the window has %zu values, but must have nperseg, and at most the axis's %llu",
            taper->count, (unsigned long long)length);
    }
    int named;
    double *values;
    SM_TRY(sm_to_choice(call, window, taper_names, &named));
    size = sm_min(size ? size : DEFAULT_SEGMENT, length);
    SM_TRY(SM_RESERVE(call, values, size));
    for (uint64_t i = 0; i < size; i++)
        for (uint64_t k = 0; k < COSINE_TERMS; k++)
            values[i] +=
                taper_terms[named][k] * cos(2 * M_PI * (double)(k * i % size) / (double)size);
    if (size == 1) *values = 1;
    *taper = (sm_numbers){.values = values, .count = size};
    return SM_OK;
}

/* exp(i pi k^2 / n) */
static void chirp_at(uint64_t k, uint64_t n, double *pair)
{
    const double angle = M_PI * (double)(uint64_t)((sm_int128)k * k % (2 * n)) / (double)n;
    pair[0] = cos(angle);
    pair[1] = sin(angle);
}

/* A transform whose length is no power of two is a convolution with a chirp, after Bluestein. */
static sm_status plan_transform(const sm_call *call, const sm_numbers *taper, uint64_t length,
                                sm_window *w)
{
    const bool direct = (length & (length - 1)) == 0;
    size_t points = 1;
    while (points < (direct ? length : w->size + w->result_width - 1)) points *= 2;
    double *twiddles, *weights, *chirp = NULL;
    SM_TRY(SM_RESERVE(call, twiddles, points));
    SM_TRY(SM_RESERVE(call, weights, 2 * w->size));
    if (!direct) SM_TRY(SM_RESERVE(call, chirp, 2 * points));
    for (size_t i = 0; i < points / 2; i++) {
        twiddles[2 * i] = cos(2 * M_PI * (double)i / (double)points);
        twiddles[2 * i + 1] = -sin(2 * M_PI * (double)i / (double)points);
    }
    for (size_t i = 0; i < w->size; i++) {
        double turn[2];
        chirp_at(direct ? 0 : i, length, turn);
        weights[2 * i] = taper->values[i] * turn[0];
        weights[2 * i + 1] = taper->values[i] * -turn[1];
    }
    for (size_t i = 0; chirp && i < points; i++)
        chirp_at(i < w->result_width ? i : points - i, length, chirp + 2 * i);
    if (chirp) sm_windows_plain.transform(chirp, points, twiddles);
    w->spectrum = (sm_spectrum){points, twiddles, weights, .chirp = chirp};
    return SM_OK;
}

static sm_status find_gains(const sm_call *call, const sm_numbers *taper, uint64_t length,
                            double rate, sm_window *w)
{
    static const char *const scalings[] = {"density", "spectrum", NULL};
    int as_spectrum;
    double *gains, sum = 0, squares = 0;
    SM_TRY(sm_to_choice(call, sm_argument(call, "scaling"), scalings, &as_spectrum));
    SM_TRY(SM_RESERVE(call, gains, w->result_width));
    for (size_t i = 0; i < taper->count; i++) {
        sum += taper->values[i];
        squares += taper->values[i] * taper->values[i];
    }
    const double points = w->spectrum.chirp ? (double)w->spectrum.points : 1;
    const double gain = 1 / (as_spectrum ? sum * sum : rate * squares) / (points * points);
    const bool folded = sm_flag(call, "return_onesided");
    for (uint64_t k = 0; k < w->result_width; k++)
        gains[k] = folded && k > 0 && 2 * k < length ? 2 * gain : gain;
    w->spectrum.gains = gains;
    return SM_OK;
}

static sm_status read_detrend(const sm_call *call, int *terms)
{
    static const char *const trends[] = {"constant", "linear", NULL};
    const sm_object given = sm_argument(call, "detrend");
    *terms = 0;
    if (sm_is_none(given) || (given.kind == SM_OBJECT_BOOL && !given.integer)) return SM_OK;
    SM_TRY(sm_to_choice(call, given, trends, terms));
    ++*terms;
    return SM_OK;
}

static sm_status return_frequencies(const sm_call *call, uint64_t length, uint64_t count,
                                    double rate, sm_object *result)
{
    double *values;
    SM_TRY(SM_RESERVE(call, values, count));
    const bool folded = sm_flag(call, "return_onesided");
    for (uint64_t k = 0; k < count; k++)
        values[k] = ((double)k - (folded || 2 * k < length ? 0 : (double)length)) *
                    (1 / ((double)length * (1 / rate)));
    return sm_return_numbers(call, values, 1, &count, result);
}

/* Over the segments, whose place the frequencies then take. */
static sm_status average(const sm_call *call, const sm_node *spectra, int axis,
                         const sm_node **power)
{
    static const char *const averages[] = {"mean", "median", NULL};
    int median, order[SM_MAX_DIMS];
    SM_TRY(sm_graph_check(call->graph, call->err));
    SM_TRY(sm_to_choice(call, sm_argument(call, "average"), averages, &median));
    const uint64_t segments = spectra->shape[axis + 1];
    const sm_statistic statistic = {.kind = median ? SM_STATISTIC_MEDIAN : SM_STATISTIC_MEAN,
                                    .quantile = median ? 0.5 : 0};
    if (segments > 1)
        spectra = sm_node_reduce(call->graph, spectra, sm_axis_bit(axis + 1), statistic, NULL);
    /* The median of so many exponentially distributed powers, over their mean. */
    double bias = 1;
    for (uint64_t i = 2; median && i < segments; i += 2)
        bias += 1 / (double)(i + 1) - 1 / (double)i;
    if (median) spectra = sm_node_divide(call->graph, spectra, sm_node_real(call->graph, bias));
    SM_TRY(sm_graph_check(call->graph, call->err));
    for (int a = 0; a < spectra->ndim - 1; a++) order[a] = a == axis ? 0 : a + 1;
    *power = sm_node_transpose(call->graph, spectra, spectra->ndim - 1, order);
    return SM_OK;
}

static sm_status welch(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x;
    sm_numbers taper;
    int axis;
    double rate;
    SM_TRY(sm_read_signal(call, &x, &axis));
    SM_TRY(sm_to_positive(call, sm_argument(call, "fs"), &rate));
    SM_TRY(read_taper(call, x.node->shape[axis], &taper));
    uint64_t length = taper.count, overlap = taper.count / 2;
    SM_TRY(sm_to_count(call, sm_argument(call, "nfft"), taper.count, &length));
    SM_TRY(sm_to_count(call, sm_argument(call, "noverlap"), 0, &overlap));
    if (overlap >= taper.count)
        return sm_call_fail(call, "noverlap must be less than nperseg, which is %zu", taper.count);

    sm_window w = {SM_WINDOW_SPECTRUM, .size = taper.count, .step = taper.count - overlap};
    w.result_length = (x.node->shape[axis] - overlap) / w.step;
    w.result_width = sm_flag(call, "return_onesided") ? length / 2 + 1 : length;
    SM_TRY(plan_transform(call, &taper, length, &w));
    SM_TRY(find_gains(call, &taper, length, rate, &w));
    SM_TRY(read_detrend(call, &w.spectrum.detrend));
    const sm_node *power =
        sm_node_window_of_components(graph, sm_node_add_components(graph, x.node), axis + 1, w);
    SM_TRY(average(call, power, axis, &power));

    sm_object both[2];
    const bool single = x.dtype == SM_FLOAT32 || x.dtype == SM_FLOAT16;
    SM_TRY(return_frequencies(call, length, w.result_width, rate, &both[0]));
    SM_TRY(
        sm_return_filtered(call, x, power, single ? SM_FLOAT32 : SM_FLOAT64, SM_REDUCED, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

const sm_function sm_spectrum_functions[] = {
    {"signal.welch",
     "x, fs=1.0, window='hann', nperseg=None, noverlap=None, nfft=None, detrend='constant', "
     "return_onesided=True, scaling='density', axis=-1, average='mean'",
     welch, 0, SM_DROPS_LABELS},
    {0},
};
