/* A slow pole makes a filter sensitive to the last bit of its coefficients, so the steps of the
 * design, and their order, are those that SciPy documents. */
#include "numeric/filters.h"

#include <float.h>
#include <math.h>

#define TWICE_THE_RATE 4.0 /* where the Nyquist frequency is 1 */
#define FORGOTTEN 1e-12

/* LAPACK's eigenvalues of a general matrix. The last two are the lengths of the strings. */
void dgeev_(const char *left, const char *right, const int *n, double *matrix, const int *stride,
            double *re, double *im, double *left_vectors, const int *left_stride,
            double *right_vectors, const int *right_stride, double *work, const int *work_count,
            int *info, size_t, size_t);

/* By Smith's method with a reciprocal, which rounds as NumPy does. */
static double complex quotient(double complex x, double complex y)
{
    if (fabs(creal(y)) < fabs(cimag(y))) x *= -I, y *= -I;
    const double ratio = cimag(y) / creal(y), scale = 1 / (creal(y) + cimag(y) * ratio);
    return (creal(x) + cimag(x) * ratio) * scale + (cimag(x) - creal(x) * ratio) * scale * I;
}

/* The product of at - root. */
static double complex value_at(double at, const double complex *roots, size_t count)
{
    double complex product = 1;
    for (size_t i = 0; i < count; i++) product *= at - roots[i];
    return product;
}

static double angle_of(size_t pole, size_t order)
{
    return M_PI * (2 * (double)pole + 1 - (double)order) * (1 / (2 * (double)order));
}

sm_zpk sm_butterworth(size_t order)
{
    sm_zpk f = {.pole_count = order, .gain = 1};
    for (size_t i = 0; i < order; i++) f.poles[i] = -cexp(angle_of(i, order) * I);
    return f;
}

sm_zpk sm_chebyshev(size_t order, double ripple)
{
    const double epsilon = sqrt(pow(10, 0.1 * ripple) - 1);
    sm_zpk f = {.pole_count = order};
    for (size_t i = 0; i < order; i++)
        f.poles[i] = -csinh(1 / (double)order * asinh(1 / epsilon) + angle_of(i, order) * I);
    f.gain = creal(value_at(0, f.poles, order)) / (order % 2 ? 1 : sqrt(1 + epsilon * epsilon));
    return f;
}

/* The prototype has no zeros. */
static void move_to_band(sm_zpk *f, sm_band band, const double *edges)
{
    const size_t order = f->pole_count;
    const bool two_edges = band >= SM_BANDPASS,
               inverts = band == SM_HIGHPASS || band == SM_BANDSTOP;
    const double low = TWICE_THE_RATE * tan(M_PI * edges[0] / 2),
                 high = TWICE_THE_RATE * tan(M_PI * edges[two_edges] / 2);
    const double width = two_edges ? high - low : low, centre = sqrt(low * high);
    f->gain *=
        inverts ? creal(quotient(1, value_at(0, f->poles, order))) : pow(width, (double)order);
    for (size_t i = 0; i < order; i++) {
        const double scale = two_edges ? width / 2 : width;
        const double complex pole = inverts ? quotient(scale, f->poles[i]) : f->poles[i] * scale;
        const double complex spread = two_edges ? csqrt(pole * pole - centre * centre) : 0;
        f->poles[i] = pole + spread;
        if (two_edges) f->poles[f->pole_count++] = pole - spread;
        if (band != SM_LOWPASS) f->zeros[f->zero_count++] = band == SM_BANDSTOP ? centre * I : 0;
    }
    while (band == SM_BANDSTOP && f->zero_count < f->pole_count)
        f->zeros[f->zero_count++] = -centre * I;
}

void sm_zpk_digitize(sm_zpk *f, sm_band band, const double *edges)
{
    move_to_band(f, band, edges);
    f->gain *= creal(quotient(value_at(TWICE_THE_RATE, f->zeros, f->zero_count),
                              value_at(TWICE_THE_RATE, f->poles, f->pole_count)));
    for (size_t i = 0; i < f->pole_count; i++) {
        f->poles[i] = quotient(TWICE_THE_RATE + f->poles[i], TWICE_THE_RATE - f->poles[i]);
        f->zeros[i] = i < f->zero_count
                          ? quotient(TWICE_THE_RATE + f->zeros[i], TWICE_THE_RATE - f->zeros[i])
                          : -1;
    }
    f->zero_count = f->pole_count;
}

/* As eigenvalues, so that even multiple roots, which scatter, multiply back to the polynomial. */
static bool find_roots(const double *c, size_t count, double complex *roots)
{
    enum { MOST = SM_MOST_DESIGNED };
    double companion[MOST * MOST] = {0}, re[MOST], im[MOST], work[4 * MOST];
    size_t degree = count - 1;
    while (degree && c[degree] == 0) roots[--degree] = 0;
    for (size_t i = 0; i < degree; i++) {
        companion[i * degree] = -c[i + 1] / c[0];
        if (i + 1 < degree) companion[i * degree + i + 1] = 1;
        if (!isfinite(companion[i * degree])) return false;
    }
    const int n = (int)degree, one = 1, work_count = 4 * MOST;
    int info = 0;
    if (n)
        dgeev_("N", "N", &n, companion, &n, re, im, NULL, &one, NULL, &one, work, &work_count,
               &info, 1, 1);
    for (size_t i = 0; i < degree && info == 0; i++) roots[i] = re[i] + im[i] * I;
    return info == 0;
}

bool sm_zpk_of_polynomials(const double *b, size_t b_count, const double *a, size_t a_count,
                           sm_zpk *f)
{
    *f = (sm_zpk){.zero_count = b_count - 1, .pole_count = a_count - 1, .gain = b[0] / a[0]};
    return find_roots(b, b_count, f->zeros) && find_roots(a, a_count, f->poles);
}

void sm_polynomial_of(const double complex *roots, size_t count, double gain, double *coefficients)
{
    double complex c[SM_MOST_DESIGNED + 2] = {1};
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; k > 0; k--) c[k] -= roots[i] * c[k - 1];
    for (size_t k = 0; k <= count; k++) coefficients[k] = gain * creal(c[k]);
}

/* Roots of which one stands for each pair of conjugates. */
typedef struct {
    double complex *roots;
    size_t count;
} root_set;

static root_set upper_half(double complex *roots, size_t count)
{
    root_set set = {roots, 0};
    for (size_t i = 0; i < count; i++) {
        const bool real = fabs(cimag(roots[i])) <= 100 * DBL_EPSILON * cabs(roots[i]);
        if (real || cimag(roots[i]) > 0) roots[set.count++] = real ? creal(roots[i]) : roots[i];
    }
    return set;
}

/* Takes out the root that is nearest to `*to`, or to the unit circle if that is NULL. */
static double complex take_nearest(root_set *set, const double complex *to, bool real)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < set->count; i++) {
        const double distance = to ? cabs(set->roots[i] - *to) : fabs(1 - cabs(set->roots[i]));
        if (distance < least && !(real && cimag(set->roots[i]) != 0)) best = i, least = distance;
    }
    const double complex root = set->roots[best];
    for (size_t i = best + 1; i < set->count; i++) set->roots[i - 1] = set->roots[i];
    set->count--;
    return root;
}

/* Real roots are even in number, so each finds another. */
static void take_pair(root_set *set, const double complex *to, double complex *pair)
{
    pair[0] = take_nearest(set, to, false);
    pair[1] = cimag(pair[0]) != 0 ? conj(pair[0]) : take_nearest(set, to, true);
}

size_t sm_zpk_sections(sm_zpk f, double *sos)
{
    const size_t most = f.pole_count > f.zero_count ? f.pole_count : f.zero_count,
                 sections = most ? (most + 1) / 2 : 1;
    while (f.pole_count < 2 * sections) f.poles[f.pole_count++] = 0;
    while (f.zero_count < 2 * sections) f.zeros[f.zero_count++] = 0;
    root_set poles = upper_half(f.poles, f.pole_count), zeros = upper_half(f.zeros, f.zero_count);
    for (size_t s = sections; s-- > 0;) {
        double complex p[2], z[2];
        take_pair(&poles, NULL, p);
        take_pair(&zeros, p, z);
        sm_polynomial_of(z, 2, s ? 1 : f.gain, sos + 6 * s);
        sm_polynomial_of(p, 2, 1, sos + 6 * s + 3);
    }
    return sections;
}

/* A section is a direct form of order 2, so either form is a chain of direct ones. */
static size_t link_order(const sm_recurrence *r)
{
    return r->form == SM_FORM_SECTIONS ? 2 : r->order;
}

/* By Schur and Cohn: each reflection coefficient is less than 1. */
bool sm_recurrence_is_stable(const sm_recurrence *r)
{
    const size_t order = link_order(r);
    for (size_t first = 0; first < r->order; first += order) {
        long double a[SM_MOST_ORDER + 1] = {0};
        for (size_t k = 0; k <= order; k++) a[k] = r->coefficients[3 * first + order + 1 + k];
        for (size_t n = order; n > 0; n--) {
            const long double reflection = a[n] / a[0];
            if (!(fabsl(reflection) < 1)) return false;
            for (size_t k = 0; 2 * k <= n; k++) {
                const long double near = a[k], far = a[n - k];
                a[k] = near - reflection * far;
                a[n - k] = far - reflection * near;
            }
        }
    }
    return true;
}

void sm_recurrence_steady_state(const sm_recurrence *r, double *state)
{
    const size_t order = link_order(r);
    long double in = 1;
    for (size_t first = 0; first < r->order; first += order) {
        const double *b = r->coefficients + 3 * first, *a = b + order + 1;
        long double b_sum = 0, a_sum = 0, later = 0;
        for (size_t k = 0; k <= order; k++) b_sum += b[k], a_sum += a[k];
        const long double out = in * b_sum / a_sum;
        for (size_t k = order; k > 0; k--)
            state[first + k - 1] = (double)(later += b[k] * in - a[k] * out);
        in = out;
    }
}

/* Continues the response to an impulse, and gives the sum of its magnitudes. */
static double respond(const sm_recurrence *r, double *state, double x, uint64_t steps)
{
    const size_t order = link_order(r);
    double sum = 0;
    for (uint64_t i = 0; i < steps; i++, x = 0) {
        for (size_t first = 0; first < r->order; first += order) {
            const double *b = r->coefficients + 3 * first, *a = b + order + 1;
            double *z = state + first;
            const double y = z[0] + b[0] * x;
            for (size_t k = 1; k <= order; k++) {
                z[k - 1] = (k < order ? z[k] : 0) + b[k] * x - a[k] * y;
                if (fabs(z[k - 1]) < 1e-290) z[k - 1] = 0; /* subnormal numbers are slow */
            }
            x = y;
        }
        sum += fabs(x);
    }
    return sum;
}

/* The response is followed four times as far, and summed from its end. A gain under 1 makes the
 * bound smaller too. */
uint64_t sm_recurrence_memory(const sm_recurrence *r, uint64_t most)
{
    enum { PARTS = 512 };
    const uint64_t steps = 4 * most / PARTS;
    double state[SM_MOST_ORDER] = {0}, sums[PARTS], all = 0, tail = 0;
    for (size_t i = 0; i < PARTS; i++) all += sums[i] = respond(r, state, i == 0, steps);
    size_t part = PARTS;
    while (part > 1 && (tail += sums[part - 1]) <= FORGOTTEN * fmin(1, all)) part--;
    return part * steps <= most ? part * steps : UINT64_MAX;
}

/* The oldest weight stands for all earlier values too, so a constant offset is not cut short. */
void sm_recurrence_warming(const sm_recurrence *r, double *weights, uint64_t *spans)
{
    const uint64_t count = r->warm_up;
    double state[SM_MOST_ORDER] = {0};
    for (uint64_t t = 0; t < 2 * count; t++) {
        respond(r, state, t == 0, 1);
        for (size_t k = 0; k < r->order; k++)
            weights[k * count + (t < count ? t : count - 1)] += state[k];
    }
    for (size_t k = 0; k < r->order; k++, weights += count) {
        double all = 0, tail = 0;
        uint64_t span = count;
        for (uint64_t t = 0; t < count; t++) all += fabs(weights[t]);
        while (span > 1 && (tail += fabs(weights[span - 1])) <= DBL_EPSILON / 2 * all) span--;
        spans[k] = (span + SM_WARM_STEP - 1) / SM_WARM_STEP * SM_WARM_STEP;
    }
}
