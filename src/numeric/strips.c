/* A window on a tile. Some lanes at a time, a *strip*, are packed into panels with the values
 * beyond the edges, worked on while they are in the cache, and unpacked into the results. */
#include "base/checked.h"
#include "numeric/window.h"

/* A loop over lanes, with its strides in both inputs and in the results. */
typedef struct {
    uint64_t count;
    int64_t strides[3];
} lane_loop;

typedef struct {
    const sm_window_job *job;
    const sm_window_kernels *kernels;
    sm_panel_layout layout;
    double *panels;
    const int64_t *lane_bytes;
    unsigned char *data[3]; /* of its first lane */
    size_t lanes;
} strip;

static double *row_of(const strip *s, size_t panel, uint64_t row)
{
    return s->panels + (panel * s->layout.size + row) * s->kernels->lanes;
}

static size_t panel_count(const strip *s)
{
    return sm_ceil_div(s->lanes, s->kernels->lanes);
}

static void pack(const strip *s, size_t input, uint64_t component, int64_t position, uint64_t count,
                 uint64_t row)
{
    const sm_slab *tile = &s->job->inputs[input];
    const int64_t row_bytes = tile->strides[s->job->axis];
    s->kernels->pack(
        &(sm_packing_job){s->data[input] + (int64_t)component * tile->strides[0] +
                              (position - (int64_t)tile->box.start[s->job->axis]) * row_bytes,
                          row_bytes, s->lane_bytes[input], count, s->lanes, row_of(s, 0, row), 1,
                          s->layout.size},
        tile->type);
}

/* The position whose value one outside the axis repeats. */
static int64_t repeated_position(sm_edge edge, int64_t at, int64_t length)
{
    if (edge == SM_EDGE_NEAREST || length == 1) return at < 0 ? 0 : length - 1;
    const int64_t period = edge == SM_EDGE_REFLECT ? 2 * length : 2 * length - 2;
    at = (at % period + period) % period;
    return at < length ? at : period - at - (edge == SM_EDGE_REFLECT);
}

static void pack_edge(const strip *s, uint64_t component, int64_t position, uint64_t row)
{
    const sm_window *w = s->job->window;
    const int64_t length = (int64_t)w->length;
    const uint64_t spare = s->layout.rows[0] - 1;
    if (w->edge != SM_EDGE_CONSTANT)
        pack(s, 0, component, repeated_position(w->edge, position, length), 1, row);
    if (w->edge == SM_EDGE_ODD) pack(s, 0, component, position < 0 ? 0 : length - 1, 1, spare);
    if (w->edge != SM_EDGE_CONSTANT && w->edge != SM_EDGE_ODD) return;
    for (size_t p = 0; p < panel_count(s); p++) {
        double *to = row_of(s, p, row);
        const double *pivot = row_of(s, p, spare);
        for (size_t l = 0; l < s->kernels->lanes; l++)
            to[l] = w->edge == SM_EDGE_ODD ? 2 * pivot[l] - to[l] : w->fill;
    }
}

static void pack_inputs(const strip *s, uint64_t first, uint64_t count)
{
    const sm_window *w = s->job->window;
    const uint64_t *rows = s->layout.rows;
    const int64_t length = (int64_t)w->length;
    sm_extent extent = sm_window_extent(w, 0, first, count);
    for (uint64_t k = 0; k < w->width; k++) {
        for (int64_t at = extent.first, run; at < extent.end; at += run) {
            const uint64_t row = k * rows[0] + (uint64_t)(at - extent.first);
            const bool inside = at >= 0 && at < length;
            run = inside ? (extent.end < length ? extent.end : length) - at : 1;
            if (inside)
                pack(s, 0, k, at, (uint64_t)run, row);
            else
                pack_edge(s, k, at, row);
        }
    }
    if (!w->recurrence.carried) return;
    extent = sm_window_extent(w, 1, first, count);
    for (uint64_t k = 0; k < w->recurrence.order; k++)
        pack(s, 1, k, extent.first, (uint64_t)(extent.end - extent.first),
             w->width * rows[0] + k * rows[1]);
}

/* Gives `count` of the job's positions, from number `done` on. */
static bool work_on(const strip *s, uint64_t done, uint64_t count)
{
    const sm_window_job *job = s->job;
    const sm_window *w = job->window;
    const sm_panel_layout *layout = &s->layout;
    const uint64_t step = (uint64_t)job->positions.step, first = sm_pick_at(&job->positions, done),
                   dense = (count - 1) * step + 1;
    sm_window_kernel *kernel = layout->kernel ? layout->kernel : s->kernels->kinds[w->kind];
    pack_inputs(s, first, dense);

    sm_rows results = {0};
    for (size_t p = panel_count(s); p-- > 0;) {
        double *carried = w->recurrence.carried ? row_of(s, p, w->width * layout->rows[0]) : NULL;
        sm_window_panel panel = {
            first,
            dense,
            {{row_of(s, p, 0), 1, layout->rows[0]}, {carried, 1, layout->rows[1]}},
            {row_of(s, p, layout->results), 1, layout->count},
            job->work};
        if (!kernel(w, &panel)) return false;
        results = panel.results;
    }
    const int64_t row_bytes = job->results.strides[job->axis];
    for (uint64_t k = 0; k < job->components.count; k++)
        s->kernels->unpack(&(sm_packing_job){
            s->data[2] + (int64_t)k * job->results.strides[0] + (int64_t)done * row_bytes,
            row_bytes, s->lane_bytes[2], count, s->lanes,
            (double *)results.data +
                sm_pick_at(&job->components, k) * results.component_step * s->kernels->lanes,
            results.step * step, layout->size});
    return true;
}

/* Joins the axes that lie as one. The first loop is the one that panels take their lanes from: the
 * innermost that fills them, or else the longest. */
static int find_loops(const sm_window_job *job, lane_loop *loops)
{
    int count = 0, chosen = 0;
    for (int a = job->results.box.ndim - 1; a > 0; a--) {
        if (a == job->axis || job->results.box.count[a] == 1) continue;
        const lane_loop next = {
            job->results.box.count[a],
            {job->inputs[0].strides[a], job->inputs[1].strides[a], job->results.strides[a]}};
        bool joins = count > 0;
        for (int i = 0; joins && i < 3; i++)
            joins =
                next.strides[i] == loops[count - 1].strides[i] * (int64_t)loops[count - 1].count;
        if (joins)
            loops[count - 1].count *= next.count;
        else
            loops[count++] = next;
    }
    if (count == 0) loops[count++] = (lane_loop){.count = 1};
    for (int i = 1; i < count && loops[chosen].count < SM_WIDEST; i++)
        if (loops[i].count > loops[chosen].count) chosen = i;
    const lane_loop first = loops[0];
    loops[0] = loops[chosen];
    loops[chosen] = first;
    return count;
}

/* Gives `count` of the job's positions, from number `first` on. */
static sm_status apply_part(const sm_kernels *kernels, const sm_window_job *job, uint64_t first,
                            uint64_t count, const lane_loop *loops, int depth, sm_error *err)
{
    if (count == 0) return SM_OK;
    const uint64_t step = (uint64_t)job->positions.step;
    strip s = {job, .layout = sm_window_layout(job->window, (count - 1) * step + 1, loops->count),
               .lane_bytes = loops->strides};
    s.kernels = s.layout.wide ? kernels->wide_windows : kernels->narrow_windows;
    s.panels = (double *)job->work + s.layout.work * s.kernels->lanes;
    const uint64_t least = s.layout.lanes, segment = sm_ceil_div(s.layout.count, step);
    const uint64_t lanes =
        least * sm_max(1, SM_STRIP_BYTES / (s.layout.size * least * sizeof(double)));

    uint64_t index[SM_MAX_DIMS] = {0}, limits[SM_MAX_DIMS];
    for (int i = 0; i < depth; i++) limits[i] = loops[depth - 1 - i].count;
    limits[depth - 1] = sm_ceil_div(loops->count, lanes);
    for (uint64_t done = 0; done < count; done += segment) {
        do {
            const uint64_t first_lane = index[depth - 1] * lanes;
            s.lanes = sm_min(lanes, loops->count - first_lane);
            for (int k = 0; k < 3; k++) {
                int64_t offset = (int64_t)first_lane * loops->strides[k];
                for (int i = 1; i < depth; i++)
                    offset += (int64_t)index[depth - 1 - i] * loops[i].strides[k];
                s.data[k] = k == 2 ? job->results.data : job->inputs[k].data;
                if (offset) s.data[k] += offset;
            }
            if (!work_on(&s, first + done, sm_min(segment, count - done)))
                return sm_fail(err, SM_FAILED, SM_FILTER_MET_NAN);
        } while (sm_index_next(depth, index, limits));
    }
    return SM_OK;
}

/* Only stretches that keep clear of the axis's ends are folded, as these are all alike. */
sm_status sm_window_apply(const sm_kernels *kernels, const sm_window_job *job, sm_error *err)
{
    const sm_window *w = job->window;
    lane_loop loops[SM_MAX_DIMS + 1];
    const int depth = find_loops(job, loops + 1);
    const uint64_t start = (uint64_t)job->positions.start, count = job->positions.count,
                   margin = (sm_window_most_needed(w, 0, 1) + w->recurrence.pad) / w->step + 1;
    const uint64_t first = sm_less(margin, start),
                   end = sm_min(count, sm_less(w->result_length, margin + start));
    const uint64_t length =
        job->positions.step == 1 ? sm_window_fold(w, sm_less(end, first), loops[1].count) : 0;
    if (!length) return apply_part(kernels, job, 0, count, loops + 1, depth, err);

    const uint64_t rows = length * w->step, rest = first + SM_WIDEST * length;
    const uint64_t blocks = w->recurrence.carried ? rows / w->recurrence.block : 0;
    loops[0] = (lane_loop){SM_WIDEST,
                           {(int64_t)rows * job->inputs[0].strides[job->axis],
                            (int64_t)blocks * job->inputs[1].strides[job->axis],
                            (int64_t)length * job->results.strides[job->axis]}};
    SM_TRY(apply_part(kernels, job, 0, first, loops + 1, depth, err));
    SM_TRY(apply_part(kernels, job, first, length, loops, depth + 1, err));
    return apply_part(kernels, job, rest, count - rest, loops + 1, depth, err);
}
