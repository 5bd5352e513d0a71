/* Power spectra of segments. Each lane is a transform of its own, so no values are shuffled. */
#include "kernel/vector.h"
#include "kernel/window.h"

typedef struct {
    vec re, im;
} phasor;

SM_INLINE phasor turn(phasor x, double re, double im)
{
    return (phasor){FUSED(x.re, SPLAT(re), -(x.im * im)), FUSED(x.re, SPLAT(im), x.im * re)};
}

/* Leaves the frequencies in bit-reversed order. Going depth first keeps the halves in the cache. */
static void transform(phasor *x, size_t points, const double *twiddles, size_t step)
{
    const size_t half = points / 2;
    for (size_t i = 0; i < half; i++) {
        const phasor a = x[i], b = x[half + i];
        x[i] = (phasor){a.re + b.re, a.im + b.im};
        x[half + i] =
            turn((phasor){a.re - b.re, a.im - b.im}, twiddles[i * step], twiddles[i * step + 1]);
    }
    for (size_t side = 0; side < 2 && half > 1; side++)
        transform(x + side * half, half, twiddles, 2 * step);
}

/* Undoes that, but for a factor of `points`. */
static void transform_back(phasor *x, size_t points, const double *twiddles, size_t step)
{
    const size_t half = points / 2;
    for (size_t side = 0; side < 2 && half > 1; side++)
        transform_back(x + side * half, half, twiddles, 2 * step);
    for (size_t i = 0; i < half; i++) {
        const phasor a = x[i], b = turn(x[half + i], twiddles[i * step], -twiddles[i * step + 1]);
        x[i] = (phasor){a.re + b.re, a.im + b.im};
        x[half + i] = (phasor){a.re - b.re, a.im - b.im};
    }
}

/* The trend is fitted about the first value, so that a large offset costs no digits. */
static void taper(const sm_window *w, const vec *in, phasor *x)
{
    const sm_spectrum *s = &w->spectrum;
    const double size = (double)w->size, middle = (size - 1) / 2;
    const vec offset = s->detrend ? in[0] : SPLAT(0.0);
    vec mean = SPLAT(0.0), slope = SPLAT(0.0);
    for (size_t i = 0; s->detrend > 0 && i < w->size; i++) mean += in[i] - offset;
    for (size_t i = 0; s->detrend > 1 && i < w->size; i++)
        slope += (in[i] - offset) * ((double)i - middle);
    mean /= size;
    if (w->size > 1) slope /= size * (size * size - 1) / 12;
    for (size_t i = 0; i < w->size; i++) {
        const vec value = in[i] - offset - mean - slope * ((double)i - middle);
        x[i] = (phasor){value * s->taper[2 * i], value * s->taper[2 * i + 1]};
    }
    memset(x + w->size, 0, (s->points - w->size) * sizeof *x);
}

static bool find_spectra(const sm_window *w, sm_window_panel *p)
{
    const sm_spectrum *s = &w->spectrum;
    phasor *x = p->work;
    vec *out = p->results.data;
    for (size_t i = 0; i < p->count; i++) {
        taper(w, (const vec *)p->inputs->data + i * w->step, x);
        transform(x, s->points, s->twiddles, 2);
        for (size_t k = 0; s->chirp && k < s->points; k++)
            x[k] = turn(x[k], s->chirp[2 * k], s->chirp[2 * k + 1]);
        if (s->chirp) transform_back(x, s->points, s->twiddles, 2);
        for (size_t k = 0, reversed = 0; k < w->result_width; k++) {
            const phasor z = x[s->chirp ? k : reversed];
            out[k * p->results.component_step + i] = (z.re * z.re + z.im * z.im) * s->gains[k];
            for (size_t bit = s->points / 2; bit && !((reversed ^= bit) & bit);) bit /= 2;
        }
    }
    return true;
}

static void transform_rows(double *pairs, size_t points, const double *twiddles)
{
    transform((phasor *)pairs, points, twiddles, 2);
}
