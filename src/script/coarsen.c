/* Blocks of equal size. Each axis is split in two, so they take a plain reduction. */
#include "base/checked.h"
#include "script/grouping.h"
#include "script/labels.h"
#include "script/reductions.h"
#include "script/times.h"

#include <math.h>

typedef enum { EXACT, TRIM, PAD } boundary;

/* For each axis of the array. */
typedef struct {
    sm_axes axes;
    uint64_t width[SM_MAX_DIMS];
    boundary boundary[SM_MAX_DIMS];
    bool from_end[SM_MAX_DIMS]; /* what is trimmed or padded is at the start */
} windows;

/* An option may be a dict by dimension. Its first word is the default. */
static sm_status read_option(const sm_call *call, const char *name, const char *dim,
                             const char *const *words, int *choice)
{
    sm_object given = sm_argument(call, name);
    *choice = 0;
    if (given.kind == SM_OBJECT_DICT) {
        const sm_object *own = dim ? sm_dict_find(given, sm_string_object(dim)) : NULL;
        if (!own) return SM_OK;
        given = *own;
        given.role = name;
    }
    return sm_to_choice(call, given, words, choice);
}

static sm_status read_windows(const sm_call *call, const sm_variable *x, windows *w)
{
    static const char *const boundaries[] = {"exact", "trim", "pad", NULL};
    static const char *const sides[] = {"left", "right", NULL};
    sm_object dims;
    SM_TRY(sm_dims_argument(call, "dim", &dims));
    if (!dims.count) return sm_call_fail(call, "give the width of the blocks, as in lat=2");
    for (size_t i = 0; i < dims.count; i += 2) {
        int a, rule, side;
        sm_object width = dims.items[i + 1];
        width.role = "the width of a block";
        SM_TRY(sm_to_dim(call, dims.items[i], x, &a));
        SM_TRY(sm_to_length(call, width, &w->width[a]));
        SM_TRY(read_option(call, "boundary", x->dims[a], boundaries, &rule));
        SM_TRY(read_option(call, "side", x->dims[a], sides, &side));
        const uint64_t length = x->node->shape[a];
        if (rule == EXACT ? length % w->width[a] : rule == TRIM && length < w->width[a])
            return sm_call_fail(
                call,
                "blocks of %llu do not fill the dimension \"%s\" of %s; set boundary to %s\"pad\"",
                (unsigned long long)w->width[a], x->dims[a], sm_show_variable(x).text,
                length > w->width[a] ? "\"trim\" or " : "");
        w->axes |= sm_axis_bit(a);
        w->boundary[a] = (boundary)rule;
        w->from_end[a] = side;
    }
    if (x->node->ndim + __builtin_popcount(w->axes) <= SM_MAX_DIMS) return SM_OK;
    return sm_call_fail(call, "coarsening takes over %d axes", SM_MAX_DIMS);
}

/* Trims or pads one axis of an ndarray, which is the axis `a` of the windows. */
static sm_status fit_blocks(const sm_call *call, const windows *w, int a, sm_variable *x, int axis)
{
    const uint64_t length = x->node->shape[axis], over = length % w->width[a];
    if (over && w->boundary[a] == TRIM) {
        const sm_pick kept = sm_pick_range(w->from_end[a] ? over : 0, length - over);
        x->node = sm_node_along(call->graph, x->node, axis, kept);
    } else if (over) {
        x->dtype = sm_float_type(x->dtype);
        if (!sm_type_is_float(x->node->type))
            x->node = sm_node_cast(call->graph, x->node, SM_FLOAT64);
        SM_TRY(sm_graph_check(call->graph, call->err));
        const sm_node *nan =
            sm_node_cast(call->graph, sm_node_real(call->graph, NAN), x->node->type);
        sm_padding padding = {SM_PAD_CONSTANT, .fill = {nan, nan}};
        padding.width[!w->from_end[a]] = w->width[a] - over;
        SM_TRY(sm_variable_pad(call->graph, x, axis, &padding, call->err));
    }
    return sm_graph_check(call->graph, call->err);
}

/* Of an ndarray whose axes are the `own` ones of the windows. */
static sm_status cut_blocks(const sm_call *call, const windows *w, sm_axes own, sm_variable *x,
                            sm_axes *within, sm_box *coarse)
{
    uint64_t shape[SM_MAX_DIMS];
    int ndim = 0;
    *within = 0;
    *coarse = (sm_box){0};
    for (int a = 0; a < SM_MAX_DIMS; a++) {
        if (!sm_axes_has(own, a)) continue;
        const int axis = coarse->ndim++;
        const bool cut = sm_axes_has(w->axes, a);
        if (cut) SM_TRY(fit_blocks(call, w, a, x, axis));
        shape[ndim++] = coarse->count[axis] = x->node->shape[axis] / (cut ? w->width[a] : 1);
        if (!cut) continue;
        *within |= sm_axis_bit(ndim);
        shape[ndim++] = w->width[a];
    }
    x->node = sm_node_reshape(call->graph, x->node, ndim, shape);
    return sm_graph_check(call->graph, call->err);
}

/* Dates or durations along the one axis `a` are taken as instants, which lose no digit. */
static sm_status coarsen_times(const sm_call *call, const windows *w, int a, sm_statistic_kind kind,
                               sm_variable *x)
{
    sm_labels labels;
    SM_TRY(sm_labels_read(call, x, &labels));
    const sm_times times = {labels.units, labels.values, labels.count};
    const uint64_t width = w->width[a], over = times.count % width;
    const bool padded = over && w->boundary[a] == PAD;
    const uint64_t count = times.count / width + padded;
    const uint64_t skipped = w->from_end[a] && !padded ? over : 0,
                   lacking = w->from_end[a] && padded ? width - over : 0;
    sm_instant *instants;
    SM_TRY(SM_RESERVE(call, instants, count));
    for (uint64_t block = 0; block < count; block++) {
        sm_instant sum = 0, least = SM_NO_INSTANT, most = SM_NO_INSTANT, present = 0;
        const uint64_t end = sm_min(times.count, skipped + (block + 1) * width - lacking);
        for (uint64_t i = sm_less(skipped + block * width, lacking); i < end; i++) {
            const sm_instant at = sm_time_at(&times, i);
            if (at == SM_NO_INSTANT) continue;
            least = present++ && least < at ? least : at;
            most = most > at ? most : at;
            sum += at;
        }
        instants[block] = kind == SM_STATISTIC_MAX ? most
                          : kind == SM_STATISTIC_MIN || !present
                              ? least
                              : least + (sum - present * least) / present;
    }
    const sm_variable like = *x;
    return sm_variable_of_instants(call, instants, count, &like, x);
}

static sm_status coarsen_coordinate(const sm_call *call, const windows *w, sm_coordinate *c)
{
    static const char *const functions[] = {"mean", "min", "max", NULL};
    static const sm_statistic_kind kinds[] = {SM_STATISTIC_MEAN, SM_STATISTIC_MIN,
                                              SM_STATISTIC_MAX};
    sm_graph *graph = call->graph;
    int function;
    SM_TRY(read_option(call, "coord_func", c->name, functions, &function));
    /* One function for all is for the dimensions' own coordinates. */
    if (sm_argument(call, "coord_func").kind != SM_OBJECT_DICT &&
        !sm_coordinate_is_dimension(c, call->arguments[0].array))
        function = 0;
    SM_TRY(sm_coordinate_drop_bounds(graph, c, call->err));
    SM_TRY(sm_coordinate_unpack(graph, c, call->err));
    sm_variable values = sm_variable_of(c->node, c->node->type);
    values.attrs = c->attrs;
    if (sm_holds_times(&values) && c->node->ndim == 1) {
        SM_TRY(coarsen_times(call, w, __builtin_ctz(c->axes), kinds[function], &values));
    } else {
        sm_axes within;
        sm_box coarse;
        SM_TRY(cut_blocks(call, w, c->axes, &values, &within, &coarse));
        sm_variable_set(&values,
                        sm_reduce_operand(graph, sm_operand_of(&values), within,
                                          (sm_statistic){kinds[function], .skipna = true}));
        values.node = sm_node_reshape(graph, values.node, coarse.ndim, coarse.count);
        SM_TRY(sm_variable_after(graph, &values, SM_AVERAGED, NULL, call->err));
    }
    c->node = sm_node_cast(graph, values.node, values.dtype);
    c->attrs = values.attrs;
    return SM_OK;
}

static sm_status coarsen(const sm_call *call, sm_object *result)
{
    sm_variable x;
    windows w = {0};
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(read_windows(call, &x, &w));
    sm_coarsening made = {x, .coarse = x};
    sm_box coarse;
    sm_variable_drop_labels(&made.blocks);
    SM_TRY(cut_blocks(call, &w, sm_axes_all(x.node->ndim), &made.blocks, &made.axes, &coarse));
    made.coarse.node =
        sm_node_broadcast(call->graph, sm_node_real(call->graph, 0), coarse.ndim, coarse.count);

    sm_coordinates list = {0};
    for (size_t i = 0; i < x.coordinate_count; i++) {
        sm_coordinate c = x.coordinates[i];
        const bool cut = c.axes & w.axes;
        if (cut && (c.own_dim || !sm_type_is_number(c.node->type)))
            continue; /* names have no mean */
        if (cut) SM_TRY(coarsen_coordinate(call, &w, &c));
        if (c.role == SM_SERIES_MAPPING)
            SM_TRY(sm_coordinate_reordered(call->graph, &c, call->err));
        SM_TRY(sm_coordinates_add(call->graph, &list, &c, call->err));
    }
    sm_variable_set_coordinates(&made.coarse, list);
    return sm_return_instance(call, SM_COARSEN_CLASS, &made, sizeof made, result);
}

const sm_function sm_coarsen_functions[] = {
    {"DataArray.coarsen",
     "a, /, dim=None, boundary='exact', side='left', coord_func='mean', **dims", coarsen, 0,
     SM_KEEPS_LABELS},
    {0},
};
