/* Rolling and padding, which join parts of one array. */
#include "base/checked.h"
#include "labels/calendar.h"
#include "script/coordinate.h"

#include <math.h>

/* The shift lies between 0 and the length. */
static const sm_node *roll(sm_graph *graph, const sm_node *x, int axis, uint64_t shift)
{
    const uint64_t rest = x->shape[axis] - shift;
    const sm_node *const parts[] = {sm_node_along(graph, x, axis, sm_pick_range(rest, shift)),
                                    sm_node_along(graph, x, axis, sm_pick_range(0, rest))};
    return sm_node_join(graph, parts, 2, axis);
}

sm_status sm_variable_roll(sm_graph *graph, sm_variable *x, int axis, int64_t shift,
                           bool roll_coords, sm_error *err)
{
    const int64_t length = (int64_t)x->node->shape[axis];
    const uint64_t by = (uint64_t)((shift % length + length) % length);
    if (by == 0) return SM_OK;
    x->node = roll(graph, x->node, axis, by);

    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i], *bounds = NULL;
        if (roll_coords) SM_TRY(sm_coordinate_edit_bounds(graph, &c, &bounds, err));
        if (bounds && sm_axes_has(bounds->axes, axis))
            bounds->node = roll(graph, bounds->node, sm_coordinate_axis(bounds, axis), by);
        if (roll_coords && sm_axes_has(c.axes, axis))
            c.node = roll(graph, c.node, sm_coordinate_axis(&c, axis), by);
        SM_TRY(sm_coordinates_add(graph, &list, &c, err));
    }
    sm_variable_set_coordinates(x, list);
    SM_TRY(sm_graph_check(graph, err));
    return sm_variable_after(graph, x, SM_SELECTED, NULL, err);
}

/* The position that one outside an axis of two or more repeats. */
static int64_t repeated_position(sm_pad_mode mode, int64_t at, int64_t length)
{
    const int64_t period = mode == SM_PAD_WRAP      ? length
                           : mode == SM_PAD_REFLECT ? 2 * length - 2
                                                    : 2 * length;
    at = (at % period + period) % period;
    return at < length ? at : period - at - (mode == SM_PAD_SYMMETRIC);
}

/* What lies before the array, or after it, up to broadcasting along `axis`. */
static sm_status make_margin(sm_graph *graph, const sm_node *x, int axis, const sm_padding *padding,
                             bool after, const sm_node **margin, sm_error *err)
{
    const uint64_t length = x->shape[axis], width = padding->width[after];
    if (padding->mode == SM_PAD_CONSTANT) {
        *margin = padding->fill[after];
        return SM_OK;
    }
    sm_pick pick = sm_pick_range(after ? length - 1 : 0, 1);
    if (padding->mode != SM_PAD_EDGE && length > 1) {
        const int64_t first = after ? (int64_t)length : -(int64_t)width;
        pick = (sm_pick){.count = width,
                         .start = repeated_position(padding->mode, first, (int64_t)length),
                         .step = padding->mode == SM_PAD_WRAP ? 1 : -1};
        if (width >= length) {
            int64_t *list;
            if (sm_mul(width, sizeof *list) > graph->evaluation_bytes)
                return sm_fail(err, SM_INVALID,
                               "the positions that pad an axis of length %llu by %llu do not fit "
                               "resources.memory",
                               (unsigned long long)length, (unsigned long long)width);
            SM_TRY(SM_NEW(graph->arena, list, width, err));
            for (int64_t i = 0; i < (int64_t)width; i++)
                list[i] = repeated_position(padding->mode, first + i, (int64_t)length);
            pick = (sm_pick){.count = width, .step = 1, .list = list, .length = length};
        }
    }
    *margin = sm_node_along(graph, x, axis, pick);
    return SM_OK;
}

static sm_status pad(sm_graph *graph, const sm_node **x, int axis, const sm_padding *padding,
                     sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    const sm_node *parts[3];
    size_t count = 0;
    sm_box box = sm_box_whole((*x)->ndim, (*x)->shape);
    for (int after = 0; after < 2; after++) {
        const sm_node *margin;
        if (after) parts[count++] = *x;
        if (!padding->width[after]) continue;
        SM_TRY(make_margin(graph, *x, axis, padding, after, &margin, err));
        box.count[axis] = padding->width[after];
        parts[count++] = sm_node_broadcast(graph, margin, box.ndim, box.count);
    }
    *x = sm_node_join(graph, parts, count, axis);
    return sm_graph_check(graph, err);
}

/* Gives a coordinate a type that has a missing value, as xarray does, and gives that value. */
static sm_status make_room_for_missing(sm_graph *graph, sm_coordinate *c, const sm_node **missing,
                                       sm_error *err)
{
    SM_TRY(sm_coordinate_drop_bounds(graph, c, err));
    SM_TRY(sm_coordinate_unpack(graph, c, err));
    const sm_type type = c->node->type;
    if (!sm_type_is_number(type)) {
        const char *const empty = "";
        *missing =
            sm_node_constant(graph, type, 0, NULL, type == SM_TEXT ? (const void *)&empty : empty);
        return SM_OK;
    }
    SM_TRY(sm_attrs_after(&c->attrs, SM_MASKED, NULL, graph->arena, &c->attrs, err));
    if (sm_type_is_integer(type) && sm_units_are_time(sm_attrs_text(&c->attrs, "units"))) {
        c->node = sm_node_cast(graph, c->node, SM_INT64);
        *missing = sm_node_integer(graph, SM_NO_TIME);
        return sm_attrs_put_value(&c->attrs, graph->arena, "_FillValue", SM_INT64,
                                  &(int64_t){SM_NO_TIME}, err);
    }
    const sm_type wider = type < SM_FLOAT16 ? sm_type_promote(type, SM_FLOAT32) : type;
    c->node = sm_node_cast(graph, c->node, wider);
    *missing = sm_node_cast(graph, sm_node_real(graph, NAN), wider);
    return SM_OK;
}

static sm_status pad_coordinate(sm_graph *graph, sm_coordinate *c, int axis, sm_padding padding,
                                sm_error *err)
{
    if (sm_axes_has(c->axes, axis)) {
        if (padding.mode == SM_PAD_CONSTANT)
            SM_TRY(make_room_for_missing(graph, c, &padding.fill[0], err));
        padding.fill[1] = padding.fill[0];
        SM_TRY(pad(graph, &c->node, sm_coordinate_axis(c, axis), &padding, err));
    }
    sm_coordinate *bounds;
    SM_TRY(sm_coordinate_edit_bounds(graph, c, &bounds, err));
    return bounds ? pad_coordinate(graph, bounds, axis, padding, err) : SM_OK;
}

sm_status sm_variable_pad(sm_graph *graph, sm_variable *x, int axis, const sm_padding *padding,
                          sm_error *err)
{
    if (!padding->width[0] && !padding->width[1]) return SM_OK;
    if (sm_max(padding->width[0], padding->width[1]) > SM_MAX_EXTENT / SM_MAX_ITEM_BYTES)
        return sm_fail(err, SM_INVALID, "the padded array would be too large");
    SM_TRY(pad(graph, &x->node, axis, padding, err));
    x->kept &= ~sm_axis_bit(axis);

    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        if (c.role == SM_SERIES_MAPPING) SM_TRY(sm_coordinate_reordered(graph, &c, err));
        SM_TRY(pad_coordinate(graph, &c, axis, *padding, err));
        SM_TRY(sm_coordinates_add(graph, &list, &c, err));
    }
    sm_variable_set_coordinates(x, list);
    SM_TRY(sm_variable_after(graph, x, SM_SELECTED, NULL, err));
    return padding->mode == SM_PAD_CONSTANT ? sm_variable_after(graph, x, SM_MASKED, NULL, err)
                                            : SM_OK;
}
