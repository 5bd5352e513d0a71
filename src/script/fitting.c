/* Polynomials that are fitted by least squares, each series by itself. */
#include "script/coordinate.h"
#include "script/indexing.h"
#include "script/labels.h"
#include "script/reductions.h"
#include "script/selection.h"

#include <math.h>

enum { MAX_DEGREE = 16 };

/* The coordinate is (x + middle) * 2^exponent, with x between -1 and 1. So its distance from 0, as
 * of years or nanoseconds, costs the sums no digits. */
typedef struct {
    const sm_node *y;
    const sm_node *x, *weights; /* broadcast with y; the weights may be NULL */
    double middle;
    int exponent;
    int axis;
    bool skipna;
} fit;

/* ---- A straight line, in one pass ---- */

typedef struct {
    const sm_node *mean_x, *mean_y, *variance, *slope;
} line;

static line fit_line(sm_graph *graph, const fit *f)
{
    const sm_axes axes = sm_axis_bit(f->axis);
    const sm_statistic mean = {SM_STATISTIC_MEAN, .skipna = f->skipna},
                       variance = {SM_STATISTIC_VAR, .skipna = f->skipna},
                       covariance = {SM_STATISTIC_COV, .skipna = f->skipna};
    const sm_node *y = sm_node_cast(graph, f->y, SM_FLOAT64);
    const sm_node *x = f->skipna ? sm_node_where(graph, sm_is_present(graph, y), f->x, y) : f->x;
    line found = {sm_node_reduce(graph, x, axes, mean, NULL),
                  sm_node_reduce(graph, y, axes, mean, NULL),
                  sm_node_reduce(graph, x, axes, variance, NULL), NULL};
    found.slope = sm_node_divide(graph, sm_node_reduce_pair(graph, f->x, y, axes, covariance),
                                 found.variance);
    return found;
}

/* Through a single point z, LAPACK draws the line whose coefficients are least once the columns
 * of 1 and z have been scaled to one length. */
static void line_coefficients(sm_graph *graph, const fit *f, const sm_node **coefficients)
{
    const line found = fit_line(graph, f);
    const sm_node *middle = sm_node_real(graph, f->middle), *all = sm_node_add(graph, f->x, middle);
    const sm_node *z = sm_node_add(graph, found.mean_x, middle);
    const sm_node *square =
        sm_node_reduce(graph, sm_node_multiply(graph, all, all), sm_axis_bit(f->axis),
                       (sm_statistic){.kind = SM_STATISTIC_MEAN}, NULL);
    const sm_node *least =
        sm_node_divide(graph, sm_node_multiply(graph, found.mean_y, z),
                       sm_node_add(graph, sm_node_multiply(graph, z, z), square));
    coefficients[1] = sm_node_where(graph, sm_not(graph, found.variance), least, found.slope);
    coefficients[0] =
        sm_node_subtract(graph, found.mean_y, sm_node_multiply(graph, coefficients[1], z));
}

/* ---- Any degree, by Forsythe's method ---- */

/* A polynomial by its weighted values at the points, and by its coefficients in z = x + middle. */
typedef struct {
    const sm_node *values, *norm;
    const sm_node *coefficients[MAX_DEGREE + 1];
} polynomial;

/* (x - shift) * p - ratio * before, which is orthogonal to all of a lower degree. */
static polynomial next_polynomial(sm_graph *graph, const fit *f, int degree, const polynomial *p,
                                  const polynomial *before)
{
    const sm_node *squares = sm_node_multiply(graph, p->values, p->values);
    const sm_node *shift = sm_node_divide(
        graph, sm_sum(graph, sm_node_multiply(graph, f->x, squares), sm_axis_bit(f->axis)),
        p->norm);
    const sm_node *root = sm_node_add(graph, shift, sm_node_real(graph, f->middle));
    polynomial next = {
        .values = sm_node_multiply(graph, sm_node_subtract(graph, f->x, shift), p->values)};
    next.coefficients[degree] = sm_node_real(graph, 1);
    for (int j = 0; j < degree; j++)
        next.coefficients[j] =
            sm_node_subtract(graph, j ? p->coefficients[j - 1] : sm_node_real(graph, 0),
                             sm_node_multiply(graph, root, p->coefficients[j]));
    if (degree == 1) return next;
    const sm_node *ratio = sm_node_divide(graph, p->norm, before->norm);
    next.values =
        sm_node_subtract(graph, next.values, sm_node_multiply(graph, ratio, before->values));
    for (int j = 0; j < degree - 1; j++)
        next.coefficients[j] = sm_node_subtract(
            graph, next.coefficients[j], sm_node_multiply(graph, ratio, before->coefficients[j]));
    return next;
}

/* Sums the projections of y on polynomials that are orthogonal over its points, so no equations are
 * solved. Where gaps give each series its own points, every degree waits for the one before. */
static void polynomial_coefficients(sm_graph *graph, const fit *f, int degree,
                                    const sm_node **coefficients)
{
    const sm_axes axes = sm_axis_bit(f->axis);
    const sm_node *zero = sm_node_real(graph, 0), *one = sm_node_real(graph, 1);
    const sm_node *y = sm_node_cast(graph, f->y, SM_FLOAT64);
    polynomial before = {0}, p = {.coefficients = {one}};
    p.values = f->skipna ? sm_is_present(graph, y)
                         : sm_node_broadcast(graph, one, f->x->ndim, f->x->shape);
    if (f->skipna) y = sm_node_where(graph, p.values, y, zero);
    if (f->weights) {
        p.values = sm_node_multiply(graph, p.values, f->weights);
        y = sm_node_multiply(graph, y, f->weights);
    }
    const sm_node *points =
        sm_sum(graph, sm_truth(graph, (sm_operand){p.values, SM_FLOAT64, 0}), axes);
    const sm_node *determined =
        sm_node_binary(graph, SM_OP_LESS, sm_node_real(graph, degree), points);
    for (int k = 0; k <= degree; k++) {
        if (k > 0) {
            const polynomial next = next_polynomial(graph, f, k, &p, &before);
            before = p;
            p = next;
        }
        p.norm = sm_sum(graph, sm_node_multiply(graph, p.values, p.values), axes);
        if (k > 0) { /* points that coincide leave nothing of a polynomial but rounding errors */
            const sm_node *noise =
                sm_node_multiply(graph, before.norm, sm_node_real(graph, 0x1p-80));
            determined = sm_node_multiply(graph, determined,
                                          sm_node_binary(graph, SM_OP_LESS, noise, p.norm));
        }
        const sm_node *share = sm_node_divide(
            graph, sm_sum(graph, sm_node_multiply(graph, y, p.values), axes), p.norm);
        coefficients[k] = share;
        for (int j = 0; j < k; j++)
            coefficients[j] = sm_node_add(graph, coefficients[j],
                                          sm_node_multiply(graph, share, p.coefficients[j]));
    }
    for (int j = 0; j <= degree; j++)
        coefficients[j] =
            sm_node_where(graph, determined, coefficients[j], sm_node_real(graph, NAN));
}

/* ---- polyfit ---- */

/* Labels as xarray counts them: dates in nanoseconds since 1970, and durations in the unit of their
 * dtype, such as timedelta64[s]. */
typedef struct {
    sm_labels labels;
    long double unit;
} numbers;

static sm_status read_numbers(const sm_call *call, const sm_variable *x, numbers *read)
{
    SM_TRY(sm_labels_read(call, x, &read->labels));
    read->unit = read->labels.kind == SM_DURATIONS ? sm_timedelta_unit(x) : 1;
    return SM_OK;
}

static long double number_at(const numbers *all, uint64_t i)
{
    return sm_label_at(&all->labels, i).number / all->unit;
}

/* (number - origin) / 2^exponent, in float64. */
static sm_status numbers_to_node(const sm_call *call, const numbers *all, long double origin,
                                 int exponent, const sm_node **node)
{
    const sm_node *like = all->labels.values;
    double *values;
    SM_TRY(SM_RESERVE(call, values, all->labels.count));
    for (uint64_t i = 0; i < all->labels.count; i++)
        values[i] = (double)ldexpl(number_at(all, i) - origin, -exponent);
    *node = sm_node_constant(call->graph, SM_FLOAT64, like->ndim, like->shape, values);
    return sm_graph_check(call->graph, call->err);
}

static sm_status read_points(const sm_call *call, const sm_variable *y, fit *f)
{
    const char *name;
    sm_variable coordinate;
    numbers points;
    SM_TRY(sm_to_name(call, sm_argument(call, "dim"), &name));
    SM_TRY(sm_get_coordinate(call, y, name, &coordinate));
    if (coordinate.node->ndim != 1 || coordinate.dtype == SM_TEXT)
        return sm_call_fail(call,
                            "a fit needs numbers or times along one dimension, and '%s' is %s",
                            name, sm_show_object(sm_array_object(&coordinate)).text);
    SM_TRY(read_numbers(call, &coordinate, &points));
    long double low = INFINITY, high = -INFINITY;
    for (uint64_t i = 0; i < points.labels.count; i++) {
        const long double number = number_at(&points, i);
        if (!isfinite(number))
            return sm_call_fail(call, "the coordinate '%s' is missing or infinite at position %llu",
                                name, (unsigned long long)i);
        low = fminl(low, number);
        high = fmaxl(high, number);
    }
    const double origin = (double)((low + high) / 2);
    frexpl((high - low) / 2, &f->exponent);
    f->middle = ldexp(origin, -f->exponent);
    f->axis = sm_variable_axis(y, coordinate.dims[0]);
    SM_TRY(numbers_to_node(call, &points, origin, f->exponent, &f->x));
    f->x = sm_node_on_axis(call->graph, f->x, f->axis, f->y->ndim);
    return sm_graph_check(call->graph, call->err);
}

static sm_status read_weights(const sm_call *call, const sm_variable *y, fit *f)
{
    sm_object given = sm_argument(call, "w");
    if (sm_is_none(given)) return SM_OK;
    if (given.kind == SM_OBJECT_STRING) SM_TRY(sm_get_item(call, y, given, &given));
    sm_variable weights;
    SM_TRY(sm_to_real_array(call, given, &weights));
    if (weights.node->ndim != 1 || weights.node->shape[0] != y->node->shape[f->axis])
        return sm_call_fail(call, "w must have one value for each \"%s\" of %s, and is %s",
                            y->dims[f->axis], sm_show_variable(y).text,
                            sm_show_variable(&weights).text);
    const sm_node *checked = sm_node_require(call->graph, sm_is_present(call->graph, weights.node),
                                             weights.node, "a weight is NaN; use fillna(0)");
    f->weights = sm_node_on_axis(call->graph, checked, f->axis, f->y->ndim);
    return sm_graph_check(call->graph, call->err);
}

/* Gives y the coefficients, from the highest degree down, and only its dimensions' coordinates. */
static sm_status label_coefficients(const sm_call *call, const fit *f, int degree,
                                    const sm_node *const *coefficients, sm_variable *y)
{
    sm_graph *graph = call->graph;
    const sm_node *parts[MAX_DEGREE + 1];
    int64_t degrees[MAX_DEGREE + 1];
    int order[SM_MAX_DIMS] = {f->axis};
    for (int a = 1; a < f->y->ndim; a++) order[a] = a - (a <= f->axis);
    for (int j = 0; j <= degree; j++) {
        const sm_node *unit = sm_node_real(graph, ldexp(1, -j * f->exponent));
        parts[degree - j] = sm_node_transpose(graph, sm_node_multiply(graph, coefficients[j], unit),
                                              f->y->ndim, order);
        degrees[degree - j] = j;
    }
    const char *dim = "degree";
    while (sm_variable_axis(y, dim) >= 0)
        SM_TRY(sm_arena_print(graph->arena, &dim, call->err, "_%s", dim));
    SM_TRY(sm_variable_reduce(graph, y, coefficients[0], sm_axis_bit(f->axis), false, SM_REDUCED,
                              call->err));
    sm_coordinates kept = {0};
    for (size_t i = 0; i < y->coordinate_count; i++)
        if (sm_coordinate_is_dimension(&y->coordinates[i], y))
            SM_TRY(sm_coordinates_add(graph, &kept, &y->coordinates[i], call->err));
    sm_variable_set_coordinates(y, kept);

    const uint64_t count = (uint64_t)degree + 1;
    const sm_variable labels =
        sm_variable_of(sm_node_constant(graph, SM_INT64, 1, &count, degrees), SM_INT64);
    SM_TRY(sm_variable_expand(graph, y, 0, dim, count, &labels, call->err));
    sm_variable_set(y, (sm_operand){sm_node_join(graph, parts, count, 0), SM_FLOAT64, 0});
    y->name = "polyfit_coefficients";
    return SM_OK;
}

static sm_status polyfit(const sm_call *call, sm_object *result)
{
    sm_variable y;
    int64_t degree;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &y));
    SM_TRY(sm_to_integer(call, sm_argument(call, "deg"), &degree));
    if (degree < 0 || degree > MAX_DEGREE)
        return sm_call_fail(call, "deg must be between 0 and %d", MAX_DEGREE);
    fit f = {.y = y.node};
    SM_TRY(sm_skipna_argument(call, true, &f.skipna));
    f.skipna &= sm_type_is_float(y.dtype);
    SM_TRY(read_points(call, &y, &f));
    SM_TRY(read_weights(call, &y, &f));
    const sm_node *coefficients[MAX_DEGREE + 1];
    if (degree == 1 && !f.weights)
        line_coefficients(call->graph, &f, coefficients);
    else
        polynomial_coefficients(call->graph, &f, (int)degree, coefficients);
    SM_TRY(label_coefficients(call, &f, (int)degree, coefficients, &y));
    return sm_return_instance(call, "Dataset", &y, sizeof y, result);
}

/* The one Dataset there is holds the coefficients alone. */
static sm_status coefficients_of(const sm_call *call, sm_object *result)
{
    return sm_return_array(call, call->arguments[0].state, result);
}

static sm_status select_coefficients(const sm_call *call, sm_object *result)
{
    sm_variable x = *(const sm_variable *)call->arguments[0].state;
    SM_TRY(sm_select_by_label(call, &x));
    return sm_return_instance(call, "Dataset", &x, sizeof x, result);
}

/* ---- polyval ---- */

/* The position of each power among the coefficients, or -1. */
static sm_status find_powers(const sm_call *call, const sm_variable *coefficients, int axis,
                             int64_t *positions, int *degree)
{
    const char *dim = coefficients->dims[axis];
    sm_variable powers;
    sm_labels labels;
    SM_TRY(sm_get_coordinate(call, coefficients, dim, &powers));
    SM_TRY(sm_labels_read(call, &powers, &labels));
    bool valid = sm_variable_find(coefficients, dim) && sm_type_is_integer(powers.dtype);
    for (int j = 0; j <= MAX_DEGREE; j++) positions[j] = -1;
    *degree = 0;
    for (uint64_t i = 0; valid && i < labels.count; i++) {
        const long double power = sm_label_at(&labels, i).number;
        valid = power >= 0 && power <= MAX_DEGREE && positions[(int)power] < 0;
        if (valid) positions[(int)power] = (int64_t)i;
        if (valid && power > *degree) *degree = (int)power;
    }
    if (valid) return SM_OK;
    return sm_call_fail(call, "\"%s\" needs a coordinate of different integers between 0 and %d",
                        dim, MAX_DEGREE);
}

static sm_status polyval(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_object objects[] = {sm_argument(call, "coord"), sm_argument(call, "coeffs")};
    for (int i = 0; i < 2; i++)
        if (!sm_is_labelled(objects[i])) return sm_refuse_object(call, objects[i], "a DataArray");
    sm_variable x = *objects[0].array;
    const sm_variable *coefficients = objects[1].array;
    if (sm_holds_times(&x)) {
        numbers times;
        SM_TRY(read_numbers(call, &x, &times));
        SM_TRY(numbers_to_node(call, &times, 0, 0, &x.node));
        x.dtype = SM_FLOAT64;
    }
    x.attrs = (sm_attrs){0};
    int axis, degree;
    int64_t positions[MAX_DEGREE + 1];
    SM_TRY(sm_to_dim(call, sm_argument(call, "degree_dim"), coefficients, &axis));
    SM_TRY(find_powers(call, coefficients, axis, positions, &degree));

    sm_aligned pair = {0};
    sm_operand sum = {0};
    for (int j = degree; j >= 0; j--) {
        if (j < degree) sum = sm_arithmetic(graph, SM_OP_MULTIPLY, sum, pair.operands[0]);
        if (positions[j] < 0) continue;
        sm_variable term = *coefficients;
        SM_TRY(sm_variable_take(graph, &term, axis, sm_pick_range((uint64_t)positions[j], 1), true,
                                true, call->err));
        SM_TRY(sm_align(call, (sm_object[]){sm_array_object(&x), sm_array_object(&term)}, 2, false,
                        &pair));
        if (j == degree) sum = sm_scalar(graph, 0, x.dtype);
        sum = sm_arithmetic(graph, SM_OP_ADD, sum, pair.operands[1]);
    }
    sm_variable_set(&pair.result, sum);
    return sm_return_array(call, &pair.result, result);
}

/* ---- signal.detrend ---- */

static sm_status detrend(const sm_call *call, sm_object *result)
{
    static const char *const types[] = {"linear", "constant", "l", "c", NULL};
    sm_graph *graph = call->graph;
    sm_variable y;
    fit f = {0};
    int type;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &y));
    SM_TRY(sm_to_axis(call, sm_argument(call, "axis"), &y, y.node->ndim, &f.axis));
    SM_TRY(sm_to_choice(call, sm_argument(call, "type"), types, &type));
    const bool linear = type % 2 == 0;
    const uint64_t length = y.node->shape[f.axis];
    f.y = y.node;
    f.x = sm_node_subtract(graph, sm_positions(graph, length, f.axis, f.y->ndim).node,
                           sm_node_real(graph, (double)(length - 1) / 2));
    const line found = fit_line(graph, &f);
    const sm_node *trend = found.mean_y;
    if (linear) {
        const sm_node *finite =
            sm_node_binary(graph, SM_OP_LESS, sm_node_unary(graph, SM_OP_ABS, trend),
                           sm_node_real(graph, INFINITY));
        trend = sm_node_require(graph, finite, trend,
                                "detrend has met NaN or infinity; use fillna, or polyfit, which "
                                "skips gaps");
    }
    y.node = sm_node_subtract(graph, y.node, trend);
    if (linear && length > 1)
        y.node = sm_node_subtract(graph, y.node, sm_node_multiply(graph, found.slope, f.x));
    y.dtype = y.dtype == SM_FLOAT32 ? SM_FLOAT32 : SM_FLOAT64;
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_after(graph, &y, SM_SUBTRACTED, &y, call->err));
    return sm_return_array(call, &y, result);
}

const sm_function sm_fitting_functions[] = {
    {"DataArray.polyfit", "a, /, dim, deg, skipna=None, *, w=None", polyfit, 0, SM_KEEPS_LABELS},
    {"Dataset.polyfit_coefficients", NULL, coefficients_of, 0, SM_KEEPS_LABELS},
    {"Dataset.sel", SM_SEL_PARAMETERS, select_coefficients, 0, SM_KEEPS_LABELS},
    {"xr.polyval", "coord, coeffs, degree_dim='degree'", polyval, 0, SM_KEEPS_LABELS},
    {"signal.detrend", "data, axis=-1, type='linear'", detrend, 0, SM_DROPS_LABELS},
    {0},
};
