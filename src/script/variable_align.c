#include "script/variable_align.h"

static sm_status fail_lengths(const sm_variable *a, const sm_variable *b, const char *dim,
                              sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "the shapes %s and %s differ in the dimension '%s'; select the same positions "
                   "of both",
                   sm_show_variable(a).text, sm_show_variable(b).text, dim);
}

/* The axis of the frame that x's axis `a` is, or the frame's end. Of several with one name, the
 * first goes with the first. */
static int frame_axis(const sm_outline *frame, const sm_variable *x, int a)
{
    int earlier = 0, at = 0;
    for (int b = 0; b < a; b++) earlier += sm_same_text(x->dims[b], x->dims[a]);
    while (at < frame->ndim && !(sm_same_text(frame->dims[at], x->dims[a]) && earlier-- == 0)) at++;
    return at;
}

static int count_dims(int ndim, const char *const *dims, const char *dim)
{
    int count = 0;
    for (int a = 0; a < ndim; a++) count += sm_same_text(dims[a], dim);
    return count;
}

sm_status sm_frame_add(sm_frame *frame, const sm_variable *x, const char *free_dim, sm_error *err)
{
    sm_outline *outline = &frame->outline;
    const int known = outline->ndim;
    for (int a = 0; a < x->node->ndim; a++) {
        const int at = frame_axis(outline, x, a),
                  namesakes = count_dims(known, outline->dims, x->dims[a]);
        const uint64_t length = x->node->shape[a];
        const bool kept = sm_axes_has(x->kept, a);
        if (namesakes && namesakes != count_dims(x->node->ndim, x->dims, x->dims[a]))
            return sm_fail(err, SM_INVALID,
                           "several axes are called '%s', so %s cannot be matched with the other "
                           "array by name; give them other names with the input's dims",
                           x->dims[a], sm_show_variable(x).text);
        if (at == SM_MAX_DIMS)
            return sm_fail(err, SM_INVALID, "an array can have at most %d axes", SM_MAX_DIMS);
        if (at == outline->ndim || sm_axes_has(frame->kept, at)) {
            outline->ndim += at == outline->ndim;
            outline->dims[at] = x->dims[a];
            outline->shape[at] = length;
            frame->given[at] = x;
            frame->kept = (frame->kept & ~sm_axis_bit(at)) | (kept ? sm_axis_bit(at) : 0);
        } else if (length != outline->shape[at] && !kept && !sm_same_text(x->dims[a], free_dim)) {
            return fail_lengths(frame->given[at], x, x->dims[a], err);
        }
    }
    return SM_OK;
}

sm_status sm_frame_enter(sm_graph *graph, const sm_frame *frame, sm_variable *x, sm_error *err)
{
    const sm_outline *outline = &frame->outline;
    sm_mapping mapping[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++) {
        const int at = frame_axis(outline, x, a);
        const uint64_t length = x->node->shape[a];
        mapping[a] = (sm_mapping){length == outline->shape[at] ? at : -1, sm_pick_range(0, length)};
    }
    SM_TRY(sm_variable_move(graph, x, outline->ndim, outline->shape, mapping, err));
    for (int a = 0; a < outline->ndim; a++) x->dims[a] = outline->dims[a];
    x->kept = frame->kept;
    return SM_OK;
}

const sm_coordinate *sm_variable_namesake(const sm_variable *x, const sm_coordinate *like)
{
    for (size_t i = 0; i < x->coordinate_count; i++) {
        const sm_coordinate *c = &x->coordinates[i];
        if (sm_same_text(c->name, like->name) &&
            (c->name || sm_same_text(c->provenance, like->provenance)))
            return c;
    }
    return NULL;
}

bool sm_variables_have(const sm_variable *arrays, size_t index, const sm_coordinate *like)
{
    for (size_t i = 0; i < index; i++)
        if (sm_variable_namesake(&arrays[i], like)) return true;
    return false;
}

sm_status sm_variables_dimension(sm_graph *graph, const sm_variable *arrays, size_t count,
                                 const sm_coordinate *like, const sm_coordinate **found,
                                 sm_error *err)
{
    *found = NULL;
    for (const sm_variable *x = arrays; x < arrays + count; x++) {
        const sm_coordinate *c = sm_variable_namesake(x, like);
        if (!c || !sm_coordinate_is_dimension(c, x) || (*found && sm_coordinate_names_files(c)))
            continue;
        if (!*found || sm_coordinate_names_files(*found)) {
            *found = c;
            continue;
        }
        sm_difference difference;
        SM_TRY(sm_coordinate_compare(graph, c, *found, &difference, err));
        if (difference.found)
            return sm_fail(err, SM_INVALID,
                           "the arrays of the shape %s differ in their coordinate '%s': a later "
                           "one has %s; select the same positions of each",
                           sm_show_variable(x).text, c->name, difference.what.text);
    }
    return SM_OK;
}

/* Whether one repeats the other, or both are the same, in a frame of this shape. If so, `merged`
 * gets the axes of both. */
static sm_status merge_pair(sm_graph *graph, sm_coordinate *merged, const sm_coordinate *other,
                            const sm_outline *frame, bool *agree, sm_error *err)
{
    *agree = merged->axes == other->axes && merged->axes && sm_coordinate_names_files(merged);
    if (*agree) return SM_OK;

    /* Most that differ do so at the far end, which is found without making either larger. */
    const sm_axes common = merged->axes & other->axes, all = merged->axes | other->axes;
    sm_coordinate pair[] = {*merged, *other}, ends[] = {*merged, *other};
    sm_mapping mapping[SM_MAX_DIMS];
    sm_difference difference = {0};
    for (int a = 0; a < frame->ndim; a++)
        mapping[a] = sm_axes_has(common, a)
                         ? (sm_mapping){a, sm_pick_range(0, frame->shape[a])}
                         : (sm_mapping){-1, sm_pick_range(frame->shape[a] - 1, 1)};
    for (int i = 0; i < 2; i++) {
        SM_TRY(sm_coordinate_move(graph, &ends[i], mapping, frame->shape, 0, err));
        SM_TRY(sm_coordinate_move(graph, &pair[i], NULL, frame->shape, all, err));
    }
    SM_TRY(sm_coordinate_compare(graph, &ends[1], &ends[0], &difference, err));
    if (!difference.found && all != common)
        SM_TRY(sm_coordinate_compare(graph, &pair[1], &pair[0], &difference, err));
    *agree = !difference.found;
    *merged = pair[merged->axes != all && other->axes == all];
    return SM_OK;
}

static sm_status merge_coordinate(sm_graph *graph, const sm_variable *operands, size_t count,
                                  const sm_coordinate *first, const sm_outline *frame,
                                  sm_coordinates *list, sm_error *err)
{
    const sm_coordinate *dimension;
    SM_TRY(sm_variables_dimension(graph, operands, count, first, &dimension, err));
    if (dimension) return sm_coordinates_add(graph, list, dimension, err);

    sm_coordinate merged = *first;
    bool agree = true;
    for (size_t i = 0; agree && i < count; i++) {
        const sm_coordinate *c = sm_variable_namesake(&operands[i], first);
        if (c && c != first) SM_TRY(merge_pair(graph, &merged, c, frame, &agree, err));
    }
    return agree ? sm_coordinates_add(graph, list, &merged, err) : SM_OK;
}

static bool has_coordinate_along(const sm_variable *x, const char *dim)
{
    const int axis = sm_variable_axis(x, dim);
    for (size_t i = 0; axis >= 0 && i < x->coordinate_count; i++)
        if (sm_axes_has(x->coordinates[i].axes, axis)) return true;
    return false;
}

/* Broadcasts an ndarray by position. It cannot give a DataArray further axes, or stretch one that
 * has a coordinate. */
static sm_status add_by_position(sm_frame *frame, const sm_variable *x, const sm_variable *operands,
                                 size_t count, sm_error *err)
{
    sm_outline *outline = &frame->outline;
    const int extra = x->node->ndim - outline->ndim;
    if (extra > 0 && outline->dims[0])
        return sm_fail(err, SM_INVALID,
                       "an array of the shape %s cannot be broadcast to %s, as its further axes "
                       "have no names",
                       sm_show_variable(x).text, sm_show_variable(frame->given[0]).text);
    for (int a = x->node->ndim - 1; extra > 0 && a >= 0; a--) {
        outline->shape[a] = a < extra ? 1 : outline->shape[a - extra];
        frame->given[a] = a < extra ? x : frame->given[a - extra];
    }
    if (extra > 0) outline->ndim += extra;

    for (int a = 0, at = outline->ndim - x->node->ndim; a < x->node->ndim; a++, at++) {
        if (x->node->shape[a] == 1 || x->node->shape[a] == outline->shape[at]) continue;
        bool fixed = outline->shape[at] != 1;
        for (size_t i = 0; i < count; i++)
            fixed |= has_coordinate_along(&operands[i], outline->dims[at]);
        if (fixed) {
            const bool later = frame->given[at] > x;
            return sm_fail(err, SM_INVALID, "the shapes %s and %s cannot be broadcast together",
                           sm_show_variable(later ? x : frame->given[at]).text,
                           sm_show_variable(later ? frame->given[at] : x).text);
        }
        outline->shape[at] = x->node->shape[a];
        frame->given[at] = x;
        frame->kept &= ~sm_axis_bit(at);
    }
    return SM_OK;
}

sm_status sm_variables_align(sm_graph *graph, sm_variable *operands, size_t count,
                             sm_variable *result, sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    sm_frame frame = {0};
    const sm_outline *outline = &frame.outline;
    const sm_variable *labelled = NULL;
    const char *name = NULL;
    for (const sm_variable *x = operands; x < operands + count; x++) {
        if (!x->labelled) continue;
        SM_TRY(sm_frame_add(&frame, x, NULL, err));
        name = !labelled || sm_same_text(name, x->name) ? x->name : NULL;
        labelled = x;
    }
    for (const sm_variable *x = operands; x < operands + count; x++)
        if (!x->labelled) SM_TRY(add_by_position(&frame, x, operands, count, err));
    /* A single value goes with any ndarray, also if it comes from a file that has labels. */
    if (outline->ndim && !outline->dims[0]) labelled = NULL;

    for (sm_variable *x = operands; x < operands + count; x++) {
        if (labelled && x->labelled) {
            SM_TRY(sm_frame_enter(graph, &frame, x, err));
            continue;
        }
        sm_variable_drop_labels(x);
        x->node = sm_node_broadcast(graph, x->node, outline->ndim, outline->shape);
    }
    SM_TRY(sm_graph_check(graph, err));

    sm_coordinates list = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t c = 0; c < operands[i].coordinate_count; c++) {
            const sm_coordinate *first = &operands[i].coordinates[c];
            if (!sm_variables_have(operands, i, first))
                SM_TRY(merge_coordinate(graph, operands, count, first, outline, &list, err));
        }
    }
    sm_variable merged = labelled ? *labelled : operands[0];
    merged.node = operands[0].node;
    merged.dtype = operands[0].dtype;
    merged.bound = operands[0].bound;
    merged.attrs = operands[0].attrs;
    merged.name = labelled ? name : NULL;
    sm_variable_set_coordinates(&merged, list);
    *result = merged;
    return SM_OK;
}
