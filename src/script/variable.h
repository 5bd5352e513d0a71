/* An array of the graph as Python sees it: with a dtype and, for a DataArray, with labels that
 * follow its values. All local.
 *
 * A variable is a value, and is copied by assignment. What it points to lives in the graph's arena
 * and never changes, so an operation can change a variable in place and leave its copies alone.
 * Callers see to it that axes and positions are valid, and set `dtype` and `bound` where they
 * compute. A message has no place, unless it is the graph's own (see sm_graph_check). */
#pragma once

#include "labels/attributes.h"
#include "script/result.h"

typedef struct sm_coordinate {
    const char *name;
    sm_series_role role; /* a coordinate, its bounds or a map projection */
    sm_attrs attrs;
    const struct sm_coordinate *bounds; /* or NULL */

    /* Its values as they are stored. The node's axes are the variable's `axes`, in their order, and
     * then `own_dim` if there is one: the vertices of bounds, or the letters of strings. */
    const sm_node *node;
    const sm_unpacking *unpacking; /* or NULL */
    sm_axes axes;
    const char *own_dim;
    uint64_t text_bytes; /* as in sm_target */

    /* "source_file" or "source_dataset", if it tells where the positions of a stack came from. Such
     * a one has no name unless it is the coordinate of its dimension. */
    const char *provenance;
} sm_coordinate;

typedef struct sm_variable {
    const sm_node *node;
    sm_type dtype; /* Python's; the node's type is how the values are held */
    double bound;  /* no value of an integer or bool array has a greater magnitude */
    sm_attrs attrs;

    bool labelled;                 /* a DataArray; an ndarray of `compute` has none of these: */
    const char *name;              /* or NULL */
    const char *dims[SM_MAX_DIMS]; /* NULL where an axis has no name */
    sm_axes kept;                  /* by keepdims, so that they broadcast */
    const sm_coordinate *coordinates;
    size_t coordinate_count;
} sm_variable;

/* ---- Making and asking ---- */

/* An ndarray without attributes, whose bound is that of its dtype. */
sm_variable sm_variable_of(const sm_node *node, sm_type dtype);

/* An input as `compute` sees it: unpacked, and a DataArray if all its axes have names. */
sm_status sm_variable_open(sm_graph *graph, const sm_binding *binding, sm_notes *notes,
                           sm_variable *x, sm_error *err);

/* Gives back the bools that xarray stores as int8 with the attribute `dtype: bool`. `stored` holds
 * the attributes from before unpacking. */
sm_status sm_variable_decode_bools(sm_graph *graph, sm_variable *x, const sm_attrs *stored,
                                   sm_error *err);

/* Makes an ndarray of it, which keeps its attributes. */
void sm_variable_drop_labels(sm_variable *x);

/* The axis of that name, or -1. */
int sm_variable_axis(const sm_variable *x, const char *dim);

/* The coordinate of that name, or NULL. A dimension's name finds only that dimension's own. */
const sm_coordinate *sm_variable_find(const sm_variable *x, const char *name);

/* One of x's coordinates as a DataArray, unpacked, and with the coordinates that run along it.
 * Times are numbers with their `units`, and strings have the dtype SM_TEXT. */
sm_status sm_variable_of_coordinate(sm_graph *graph, const sm_variable *x,
                                    const sm_coordinate *coordinate, sm_variable *result,
                                    sm_error *err);

/* "(time: 12, lat: 90)" or "(12, 90)". */
sm_phrase sm_show_variable(const sm_variable *x);

/* Keeps the attributes that are still true, as sm_attrs_after does. `other` may be NULL. The
 * operations below see to this themselves, but for sm_variables_align. */
sm_status sm_variable_after(sm_graph *graph, sm_variable *x, sm_operation operation,
                            const sm_variable *other, sm_error *err);

/* ---- One array ---- */

/* As sm_node_select. Coordinates that are left without an axis become scalars, unless `drop`. */
sm_status sm_variable_select(sm_graph *graph, sm_variable *x, const sm_pick *picks, sm_axes dropped,
                             bool drop, sm_error *err);

/* The same along one axis, which is left out if the pick is a `single` position. */
sm_status sm_variable_take(sm_graph *graph, sm_variable *x, int axis, sm_pick pick, bool single,
                           bool drop, sm_error *err);

/* As sm_node_along: the axis stays. */
sm_status sm_variable_along(sm_graph *graph, sm_variable *x, int axis, sm_pick pick, sm_error *err);

/* New axis a is old axis order[a], and every old one is there. -1 is a further axis of length 1,
 * which only an ndarray can get. */
sm_status sm_variable_transpose(sm_graph *graph, sm_variable *x, int ndim, const int *order,
                                sm_error *err);

/* As DataArray.expand_dims: repeats the values along a new axis. Its coordinate is `labels`, of one
 * axis and that length; or if that is NULL, a scalar coordinate of its name. Fails if the name is
 * taken. */
sm_status sm_variable_expand(sm_graph *graph, sm_variable *x, int axis, const char *dim,
                             uint64_t length, const sm_variable *labels, sm_error *err);

/* Leaves out the coordinates that run along any of `axes`. */
sm_status sm_variable_drop_coordinates(sm_graph *graph, sm_variable *x, sm_axes axes,
                                       sm_error *err);

/* Gives x the values `reduced`, in which `axes` have length 1, as sm_node_reduce leaves them. */
sm_status sm_variable_reduce(sm_graph *graph, sm_variable *x, const sm_node *reduced, sm_axes axes,
                             bool keepdims, sm_operation operation, sm_error *err);

/* Gives x the values `matrix`, which sm_node_product has made along `axes`. If x has labels and one
 * other axis, the dimensions are `<dim>` and `<dim>_2`, with equal coordinates. NumPy's own cov and
 * corrcoef give an ndarray, so for them drop the labels first. */
sm_status sm_variable_pair_up(sm_graph *graph, sm_variable *x, const sm_node *matrix, sm_axes axes,
                              sm_error *err);

/* As numpy.roll along one axis, for any shift. */
sm_status sm_variable_roll(sm_graph *graph, sm_variable *x, int axis, int64_t shift,
                           bool roll_coords, sm_error *err);

typedef enum {
    SM_PAD_CONSTANT,
    SM_PAD_EDGE,
    SM_PAD_REFLECT,
    SM_PAD_SYMMETRIC,
    SM_PAD_WRAP
} sm_pad_mode;

typedef struct {
    sm_pad_mode mode;
    uint64_t width[2];      /* before and after */
    const sm_node *fill[2]; /* for a constant: of the type of x's node, and broadcast to fit */
} sm_padding;

/* As numpy.pad along one axis. Coordinates are padded alike, or with NaN beside a constant. */
sm_status sm_variable_pad(sm_graph *graph, sm_variable *x, int axis, const sm_padding *padding,
                          sm_error *err);

/* ---- Several arrays. Failures show the shapes. ---- */

/* Broadcasts the operands of an elementwise function: DataArrays by name, with their dimensions in
 * the order in which they first appear, and ndarrays by position. Each operand's node gets the
 * common shape, and its labels are spent. `result` is the first operand with the merged labels, a
 * name if all DataArrays have the same, and its own attributes.
 *
 * Dimension coordinates that differ beyond rounding are an error, and other coordinates that
 * conflict are dropped. */
sm_status sm_variables_align(sm_graph *graph, sm_variable *operands, size_t count,
                             sm_variable *result, sm_error *err);

/* As numpy.concatenate, which gives an ndarray. The parts' nodes have one type. The result has the
 * dtype of the first, and the greatest bound. */
sm_status sm_variables_concatenate(sm_graph *graph, const sm_variable *parts, size_t count,
                                   int axis, sm_variable *result, sm_error *err);

/* The same as xarray.concat does it, for DataArrays, along a dimension that may be new. `labels` is
 * NULL, or the coordinate that the dimension gets. */
sm_status sm_variables_concat(sm_graph *graph, const sm_variable *parts, size_t count,
                              const char *dim, const sm_variable *labels, sm_variable *result,
                              sm_error *err);
