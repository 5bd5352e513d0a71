/* Defines the table SM_WINDOWS, for the SM_LANES of the including file. */
#include "kernel/recurrence_body.h"
#include "kernel/rolling_body.h"
#include "kernel/spectrum_body.h"

enum { ROWS_AHEAD = 16 }; /* processors do not foresee strides that cross pages */

SM_INLINE double load_one(const unsigned char *from, sm_type type)
{
    switch (type) {
    case SM_INT16: return *(const int16_t *)from;
    case SM_UINT16: return *(const uint16_t *)from;
    case SM_FLOAT32: return *(const float *)from;
    default: return *(const double *)from;
    }
}

SM_INLINE vec load_lanes(const unsigned char *from, ptrdiff_t lane_bytes, size_t lanes,
                         sm_type type)
{
    double values[SM_LANES] = {0};
    for (size_t l = 0; l < lanes; l++, from += lane_bytes) values[l] = load_one(from, type);
    return load(values, SM_LANES, SPLAT(0.0));
}

SM_INLINE vec load_adjacent(const unsigned char *from, sm_type type)
{
    if (type == SM_FLOAT64) return load((const double *)from, SM_LANES, SPLAT(0.0));
#if SM_LANES == 8
    if (type == SM_FLOAT32) return _mm512_cvtps_pd(_mm256_loadu_ps((const float *)from));
    const __m128i shorts = _mm_loadu_si128((const __m128i_u *)from);
    return _mm512_cvtepi32_pd(type == SM_INT16 ? _mm256_cvtepi16_epi32(shorts)
                                               : _mm256_cvtepu16_epi32(shorts));
#elif SM_LANES == 4
    if (type == SM_FLOAT32) return _mm256_cvtps_pd(_mm_loadu_ps((const float *)from));
    const __m128i shorts = _mm_loadl_epi64((const __m128i_u *)from);
    return _mm256_cvtepi32_pd(type == SM_INT16 ? _mm_cvtepi16_epi32(shorts)
                                               : _mm_cvtepu16_epi32(shorts));
#else
    return load_one(from, type);
#endif
}

/* Lanes that are adjacent in the tile go row by row, and the others panel by panel. */
SM_INLINE void pack(sm_packing_job job, sm_type type, ptrdiff_t item_bytes)
{
    const size_t whole = job.lane_bytes == item_bytes ? job.lanes / SM_LANES : 0;
    vec *const panels = (vec *)job.panels;
    for (size_t i = 0; whole && i < job.rows; i++) {
        const unsigned char *from = job.tile + (ptrdiff_t)i * job.row_bytes;
        for (size_t p = 0; p < whole; p++, from += SM_LANES * item_bytes) {
            __builtin_prefetch(from + ROWS_AHEAD * job.row_bytes, 0, 2);
            panels[p * job.panel_step + i] = load_adjacent(from, type);
        }
    }
    for (size_t p = whole; p * SM_LANES < job.lanes; p++) {
        const unsigned char *from = job.tile + (ptrdiff_t)(p * SM_LANES) * job.lane_bytes;
        const size_t left = job.lanes - p * SM_LANES;
        for (size_t i = 0; i < job.rows; i++, from += job.row_bytes)
            panels[p * job.panel_step + i] = left >= SM_LANES
                                                 ? load_lanes(from, job.lane_bytes, SM_LANES, type)
                                                 : load_lanes(from, job.lane_bytes, left, type);
    }
}

static void pack_any(const sm_packing_job *job, sm_type type)
{
    switch (type) {
    case SM_INT16: pack(*job, SM_INT16, 2); break;
    case SM_UINT16: pack(*job, SM_UINT16, 2); break;
    case SM_FLOAT32: pack(*job, SM_FLOAT32, 4); break;
    default: pack(*job, SM_FLOAT64, 8);
    }
}

static void unpack(const sm_packing_job *given)
{
    const sm_packing_job job = *given;
    const size_t whole = job.lane_bytes == sizeof(double) ? job.lanes / SM_LANES : 0;
    const vec *const panels = (const vec *)job.panels;
    for (size_t i = 0; whole && i < job.rows; i++) {
        unsigned char *to = job.tile + (ptrdiff_t)i * job.row_bytes;
        for (size_t p = 0; p < whole; p++, to += sizeof(vec)) {
            __builtin_prefetch(to + ROWS_AHEAD * job.row_bytes, 1, 2);
            store((double *)to, SM_LANES, panels[p * job.panel_step + i * job.row_step]);
        }
    }
    for (size_t first = 0; first < job.rows; first += 256) {
        const size_t end = first + 256 < job.rows ? first + 256 : job.rows;
        for (size_t l = whole * SM_LANES; l < job.lanes; l++) {
            const double *from = (const double *)&panels[l / SM_LANES * job.panel_step];
            unsigned char *to = job.tile + (ptrdiff_t)l * job.lane_bytes;
            for (size_t i = first; i < end; i++)
                *(double *)(to + (ptrdiff_t)i * job.row_bytes) =
                    from[i * job.row_step * SM_LANES + l % SM_LANES];
        }
    }
}

static bool list_values(const sm_window *w, sm_window_panel *p)
{
    const vec *in = p->inputs->data;
    vec *out = p->results.data;
    for (size_t k = 0; k < w->result_width; k++)
        memcpy(out + k * p->results.component_step,
               in + k / w->size * p->inputs->component_step + k % w->size, p->count * sizeof *in);
    return true;
}

/* `count` results at once, whose sums do not wait for one another. */
SM_INLINE void weigh_some(const sm_window *w, const vec *in, vec *out, size_t count)
{
    const size_t step = w->step;
    vec sums[8];
    UNROLLED for (size_t i = 0; i < count; i++) sums[i] = SPLAT(0.0);
    for (size_t k = 0; k < w->size; k++) {
        const vec weight = SPLAT(w->weights[k]);
        UNROLLED for (size_t i = 0; i < count; i++) sums[i] =
            FUSED(weight, in[i * step + k], sums[i]);
    }
    UNROLLED for (size_t i = 0; i < count; i++) out[i] = sums[i];
}

static bool weigh(const sm_window *w, sm_window_panel *p)
{
    vec *rows = p->inputs->data;
    size_t i = 0;
    for (; i + 8 <= p->count; i += 8) weigh_some(w, rows + i * w->step, rows + i, 8);
    for (; i < p->count; i++) weigh_some(w, rows + i * w->step, rows + i, 1);
    p->results = *p->inputs;
    return true;
}

const sm_window_kernels SM_WINDOWS = {
    SM_LANES,
    pack_any,
    unpack,
    transform_rows,
    {
        [SM_WINDOW_TOTAL] = roll_total,
        [SM_WINDOW_SUM] = roll_sum,
        [SM_WINDOW_MEAN] = roll_mean,
        [SM_WINDOW_COUNT] = roll_count,
        [SM_WINDOW_MIN] = roll_min,
        [SM_WINDOW_MAX] = roll_max,
        [SM_WINDOW_VAR] = roll_moments,
        [SM_WINDOW_MOMENTS] = roll_moments,
        [SM_WINDOW_VALUES] = list_values,
        [SM_WINDOW_WEIGHTED] = weigh,
        [SM_WINDOW_SPECTRUM] = find_spectra,
        [SM_WINDOW_RECURRENCE] = recur,
        [SM_WINDOW_BLOCK_STATE] = find_block_states,
    },
};
