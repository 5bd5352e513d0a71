/* DataArray.rolling. A window over several axes is one along each in turn. */
#include "base/checked.h"
#include "script/filtering.h"

#include <math.h>

typedef struct {
    sm_variable x;
    int count, axes[SM_MAX_DIMS];
    uint64_t before[SM_MAX_DIMS], size[SM_MAX_DIMS]; /* without what can never lie on the axis */
    uint64_t least;                                  /* min_periods */
} rolling;

static sm_status add_axis(const sm_call *call, sm_object dim, sm_object given, rolling *r)
{
    const int i = r->count++;
    uint64_t size = 0;
    given.role = "a window";
    SM_TRY(sm_to_dim(call, dim, &r->x, &r->axes[i]));
    SM_TRY(sm_to_count(call, given, 1, &size));
    if (!size) return sm_refuse_object(call, given, "an integer");
    sm_object center = sm_argument(call, "center");
    if (center.kind == SM_OBJECT_DICT) {
        const sm_object *own = sm_dict_find(center, dim);
        center = own ? *own : sm_int_object(0);
    }
    if (center.kind != SM_OBJECT_BOOL && center.kind != SM_OBJECT_INT && !sm_is_none(center))
        return sm_refuse_object(call, sm_argument(call, "center"), "True, False or a dict of them");
    const uint64_t before = !sm_is_none(center) && center.integer ? size / 2 : size - 1,
                   most = r->x.node->shape[r->axes[i]] - 1;
    r->before[i] = sm_min(before, most);
    r->size[i] = r->before[i] + 1 + sm_min(size - 1 - before, most);
    r->least = sm_mul(r->least, size);
    return SM_OK;
}

static sm_status make_rolling(const sm_call *call, sm_object *result)
{
    rolling r = {.least = 1};
    sm_object windows;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &r.x));
    SM_TRY(sm_dims_argument(call, "dim", &windows));
    if (windows.count == 0 || windows.count > 2 * (size_t)r.x.node->ndim)
        return sm_call_fail(call,
                            "rolling needs a window for some dimensions of %s, as in "
                            "rolling(time=31)",
                            sm_show_variable(&r.x).text);
    for (size_t i = 0; i < windows.count; i += 2)
        SM_TRY(add_axis(call, windows.items[i], windows.items[i + 1], &r));
    SM_TRY(sm_to_count(call, sm_argument(call, "min_periods"), 1, &r.least));
    return sm_return_instance(call, "DataArrayRolling", &r, sizeof r, result);
}

/* Along all axes: `first` along the first, `last` along the last, and `other` along the rest. */
static const sm_node *roll(sm_graph *graph, const rolling *r, sm_window first, sm_window other,
                           sm_window last)
{
    const sm_node *x = sm_node_add_components(graph, r->x.node);
    for (int i = 0; x && i < r->count; i++) {
        sm_window w = i == 0 ? first : i + 1 == r->count ? last : other;
        w.origin = -(int64_t)r->before[i];
        w.size = r->size[i];
        if (w.kind == SM_WINDOW_VALUES) w.result_width = sm_mul(w.size, x->shape[0]);
        x = sm_node_window_of_components(graph, x, r->axes[i] + 1, w);
    }
    return sm_node_drop_components(graph, x);
}

/* Means and sums over several axes go by totals, as a sum on the way may be NaN. */
static const sm_node *roll_sums(sm_graph *graph, const rolling *r, sm_window_kind kind)
{
    const sm_window sum = {kind == SM_WINDOW_COUNT ? kind : SM_WINDOW_SUM, .fill = NAN},
                    total = {SM_WINDOW_TOTAL, .divisor = 1};
    return roll(graph, r, sum, total, total);
}

static const sm_node *roll_several(sm_graph *graph, const rolling *r, sm_window w)
{
    if (w.kind == SM_WINDOW_VAR) {
        const sm_window moments = {SM_WINDOW_MOMENTS, .result_width = 3};
        sm_window first = moments;
        first.fill = NAN;
        w.fill = 0;
        return roll(graph, r, first, moments, w);
    }
    const sm_window values = {SM_WINDOW_VALUES, .fill = NAN},
                    extreme = {w.kind, .fill = NAN, .least = 1};
    if (w.kind == SM_WINDOW_MEDIAN) return roll(graph, r, values, values, w);
    const sm_node *count = roll_sums(graph, r, SM_WINDOW_COUNT);
    const sm_node *x = w.kind == SM_WINDOW_COUNT ? count
                       : w.kind < SM_WINDOW_MIN  ? roll_sums(graph, r, w.kind)
                                                 : roll(graph, r, extreme, extreme, extreme);
    if (w.kind == SM_WINDOW_MEAN) x = sm_node_divide(graph, x, count);
    return sm_node_where(graph,
                         sm_node_binary(graph, SM_OP_LESS, count, sm_node_real(graph, w.least)),
                         sm_node_real(graph, NAN), x);
}

enum { ROOTED = SM_WINDOW_KINDS }; /* the variant for the deviation */

static sm_status reduce_rolling(const sm_call *call, sm_object *result)
{
    static const sm_operation operations[] = {
        [SM_WINDOW_SUM] = SM_SUMMED,      [SM_WINDOW_MEAN] = SM_AVERAGED,
        [SM_WINDOW_COUNT] = SM_REDUCED,   [SM_WINDOW_MIN] = SM_EXTREME,
        [SM_WINDOW_MAX] = SM_EXTREME,     [SM_WINDOW_VAR] = SM_REDUCED,
        [SM_WINDOW_MEDIAN] = SM_AVERAGED, [ROOTED] = SM_DEVIATION};
    sm_graph *graph = call->graph;
    const rolling *r = call->arguments[0].state;
    const int variant = call->function->variant;
    sm_window w = {variant == ROOTED ? SM_WINDOW_VAR : (sm_window_kind)variant, .fill = NAN,
                   .least = (double)r->least};
    if (w.kind == SM_WINDOW_VAR) SM_TRY(sm_to_real(call, sm_argument(call, "ddof"), &w.ddof));

    /* Where all values must be there, none need be counted. */
    const bool total = w.kind <= SM_WINDOW_MEAN && r->least == sm_product(r->count, r->size);
    sm_window last = w;
    if (total) {
        w = last = (sm_window){SM_WINDOW_TOTAL, .fill = NAN, .divisor = 1};
        if (variant == SM_WINDOW_MEAN) last.divisor = (double)r->least;
    }
    const sm_node *x = r->count == 1 ? roll(graph, r, last, last, last)
                       : total       ? roll(graph, r, w, w, last)
                                     : roll_several(graph, r, w);
    if (variant == ROOTED) x = sm_node_unary(graph, SM_OP_SQRT, x);
    const sm_type dtype = variant == SM_WINDOW_COUNT ? SM_FLOAT64 : sm_float_type(r->x.dtype);
    return sm_return_filtered(call, r->x, x, dtype, operations[variant], result);
}

const sm_function sm_rolling_functions[] = {
    {"DataArray.rolling", "a, /, dim=None, min_periods=None, center=None, **dims", make_rolling, 0,
     SM_KEEPS_LABELS},
    {"DataArrayRolling.sum", "r, /", reduce_rolling, SM_WINDOW_SUM, SM_KEEPS_LABELS},
    {"DataArrayRolling.mean", "r, /", reduce_rolling, SM_WINDOW_MEAN, SM_KEEPS_LABELS},
    {"DataArrayRolling.count", "r, /", reduce_rolling, SM_WINDOW_COUNT, SM_KEEPS_LABELS},
    {"DataArrayRolling.min", "r, /", reduce_rolling, SM_WINDOW_MIN, SM_KEEPS_LABELS},
    {"DataArrayRolling.max", "r, /", reduce_rolling, SM_WINDOW_MAX, SM_KEEPS_LABELS},
    {"DataArrayRolling.median", "r, /", reduce_rolling, SM_WINDOW_MEDIAN, SM_KEEPS_LABELS},
    {"DataArrayRolling.var", "r, /, *, ddof=0", reduce_rolling, SM_WINDOW_VAR, SM_KEEPS_LABELS},
    {"DataArrayRolling.std", "r, /, *, ddof=0", reduce_rolling, ROOTED, SM_KEEPS_LABELS},
    {0},
};
