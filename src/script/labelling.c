/* Giving arrays names, coordinates and attributes, and taking them away. */
#include "script/coordinate.h"
#include "script/indexing.h"
#include "script/labels.h"

#include <string.h>

/* ---- Coordinates ---- */

/* Replaces the coordinate of that name with `c`, or removes it if that is NULL. */
static sm_status replace_coordinate(const sm_call *call, sm_variable *x, const char *name,
                                    const sm_coordinate *c)
{
    sm_coordinates list = {0};
    for (const sm_coordinate *old = x->coordinates; old < x->coordinates + x->coordinate_count;
         old++)
        if (!sm_same_text(old->name, name))
            SM_TRY(sm_coordinates_add(call->graph, &list, old, call->err));
    if (c) SM_TRY(sm_coordinates_add(call->graph, &list, c, call->err));
    if (c) x->kept &= ~c->axes;
    sm_variable_set_coordinates(x, list);
    return SM_OK;
}

static sm_status check_names(const sm_call *call, const sm_variable *x)
{
    for (int a = 0; a < x->node->ndim; a++)
        if (sm_variable_axis(x, x->dims[a]) != a)
            return sm_call_fail(call, "two dimensions would be called \"%s\"", x->dims[a]);
    for (const sm_coordinate *c = x->coordinates; c < x->coordinates + x->coordinate_count; c++) {
        if (sm_variable_axis(x, c->name) >= 0 && !sm_coordinate_is_dimension(c, x))
            return sm_call_fail(call,
                                "the coordinate '%s' has the name of a dimension of %s, so it must "
                                "run along that one alone",
                                c->name, sm_show_variable(x).text);
        if (c->name && sm_variable_find(x, c->name) != c)
            return sm_call_fail(call, "two coordinates would be called '%s'", c->name);
    }
    return SM_OK;
}

static sm_status name_axes(const sm_call *call, sm_object dims, sm_variable *x)
{
    if (sm_item_count(dims) != (size_t)x->node->ndim)
        return sm_call_fail(call, "dims must have one name for each axis of the shape %s",
                            sm_show_variable(x).text);
    for (int a = 0; a < x->node->ndim; a++) {
        SM_TRY(sm_to_name(call, sm_item(dims, (size_t)a), &x->dims[a]));
        if (sm_variable_axis(x, x->dims[a]) != a)
            return sm_call_fail(call, "the dimension \"%s\" is given twice", x->dims[a]);
    }
    x->labelled = true;
    return SM_OK;
}

static sm_status set_attrs(const sm_call *call, sm_object dict, sm_variable *x);

/* A DataArray, a tuple (dims, values[, attrs]), one value, or the values along `name`. */
static sm_status read_coordinate(const sm_call *call, const char *name, sm_object given,
                                 sm_variable *values)
{
    given.role = "a coordinate";
    if (given.kind != SM_OBJECT_TUPLE) {
        SM_TRY(sm_to_label_array(call, given, values));
        if (values->labelled || values->node->ndim == 0) return SM_OK;
        if (values->node->ndim == 1) return name_axes(call, sm_string_object(name), values);
        return sm_call_fail(call,
                            "the coordinate '%s' %s needs its dimensions, as in (dims, values)",
                            name, sm_show_variable(values).text);
    }
    if (given.count < 2 || given.count > 3 || sm_is_labelled(given.items[1]))
        return sm_refuse_object(call, given, "(dims, values) with an ndarray or a list as values");
    SM_TRY(sm_to_label_array(call, sm_item(given, 1), values));
    SM_TRY(name_axes(call, given.items[0], values));
    return given.count == 3 ? set_attrs(call, given.items[2], values) : SM_OK;
}

/* Where the axes of a coordinate's values lie in x. */
static sm_status map_to(const sm_call *call, const sm_variable *x, const char *name,
                        const sm_variable *values, sm_mapping *mapping)
{
    for (int a = 0; a < values->node->ndim; a++) {
        const uint64_t length = values->node->shape[a];
        const int axis = sm_variable_axis(x, values->dims[a]);
        if (axis < 0 || x->node->shape[axis] != length)
            return sm_call_fail(call, "the coordinate '%s' %s does not fit %s%s", name,
                                sm_show_variable(values).text, sm_show_variable(x).text,
                                axis < 0 ? "; name its dimension, as in (\"x\", values)" : "");
        mapping[a] = (sm_mapping){axis, sm_pick_range(0, length)};
    }
    return SM_OK;
}

/* A DataArray that becomes a coordinate brings its own along, but for those that are `assigned`.
 * Those of its dimensions must be x's. */
static sm_status bring_along(const sm_call *call, sm_variable *x, const sm_variable *values,
                             const sm_mapping *mapping, sm_object assigned, bool all)
{
    for (size_t i = 0; i < values->coordinate_count; i++) {
        sm_coordinate c = values->coordinates[i];
        if (!c.name || sm_dict_find(assigned, sm_string_object(c.name))) continue;
        SM_TRY(sm_coordinate_move(call->graph, &c, mapping, x->node->shape, 0, call->err));
        const sm_coordinate *own = sm_variable_find(x, c.name);
        if (sm_variable_axis(x, c.name) >= 0 && !sm_coordinate_is_dimension(&c, x)) continue;
        if (!own || !sm_coordinate_is_dimension(own, x)) {
            if (all) SM_TRY(replace_coordinate(call, x, c.name, &c));
            continue;
        }
        sm_difference difference = {0};
        if (!sm_coordinate_names_files(own) && !sm_coordinate_names_files(&c))
            SM_TRY(sm_coordinate_compare(call->graph, &c, own, &difference, call->err));
        if (difference.found)
            return sm_call_fail(call,
                                "the new coordinate's own '%s' is not the array's: it has %s; give "
                                "(\"%s\", its .values) to assign it by position",
                                c.name, difference.what.text, c.name);
    }
    return SM_OK;
}

static sm_status set_coordinates(const sm_call *call, sm_object dict, bool bring, sm_variable *x)
{
    sm_graph *graph = call->graph;
    for (size_t i = 0; i < dict.count; i += 2) {
        const char *name;
        sm_variable values;
        sm_mapping mapping[SM_MAX_DIMS];
        SM_TRY(sm_to_name(call, dict.items[i], &name));
        SM_TRY(read_coordinate(call, name, dict.items[i + 1], &values));
        SM_TRY(map_to(call, x, name, &values, mapping));
        SM_TRY(bring_along(call, x, &values, mapping, dict, bring));

        sm_coordinate c = sm_coordinate_of(graph, &values, name, 0);
        c.axes = sm_axes_all(values.node->ndim);
        SM_TRY(sm_graph_check(graph, call->err));
        SM_TRY(sm_coordinate_drop_bounds(graph, &c, call->err));
        sm_attrs_remove(&c.attrs, "grid_mapping");
        SM_TRY(sm_coordinate_move(graph, &c, mapping, x->node->shape, 0, call->err));
        SM_TRY(replace_coordinate(call, x, name, &c));
    }
    return check_names(call, x);
}

static sm_status assign_coords(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    sm_object dict;
    SM_TRY(sm_dims_argument(call, "coords", &dict));
    SM_TRY(set_coordinates(call, dict, true, &x));
    return sm_return_array(call, &x, result);
}

static sm_status coords(const sm_call *call, sm_object *result)
{
    const sm_variable *x = call->arguments[0].array;
    sm_object *items;
    SM_TRY(SM_RESERVE(call, items, 2 * x->coordinate_count));
    *result = (sm_object){SM_OBJECT_DICT, .items = items, .count = 0};
    for (const sm_coordinate *c = x->coordinates; c < x->coordinates + x->coordinate_count; c++) {
        if (!c->name) continue;
        items[result->count] = sm_string_object(c->name);
        SM_TRY(sm_get_item(call, x, items[result->count], &items[result->count + 1]));
        result->count += 2;
    }
    return SM_OK;
}

static sm_status drop_vars(const sm_call *call, sm_object *result)
{
    static const char *const choices[] = {"raise", "ignore", NULL};
    sm_variable x = *call->arguments[0].array;
    const sm_object names = sm_argument(call, "names");
    int ignore;
    SM_TRY(sm_to_choice(call, sm_argument(call, "errors"), choices, &ignore));
    for (size_t i = 0; i < sm_item_count(names); i++) {
        const sm_object name = sm_item(names, i);
        if (name.kind != SM_OBJECT_STRING) return sm_refuse_object(call, name, "strings");
        if (!ignore && !sm_variable_find(call->arguments[0].array, name.text))
            return sm_refuse_coordinate(call, &x, name.text);
        SM_TRY(replace_coordinate(call, &x, name.text, NULL));
    }
    return sm_return_array(call, &x, result);
}

/* ---- Attributes ---- */

static sm_status read_attr(const sm_call *call, sm_object given, sm_attr *attr)
{
    sm_variable x;
    const sm_node *values;
    given.role = "an attribute";
    SM_TRY(sm_to_label_array(call, given, &x));
    if (x.node->ndim > 1 || sm_holds_times(&x) || sm_type_is_complex(x.dtype))
        return sm_refuse_object(call, given, "a string, a real number or a list of them");
    SM_TRY(sm_call_evaluate(call, x.node, x.dtype, &values));
    attr->type = x.dtype;
    attr->scalar = x.node->ndim == 0;
    attr->count = sm_node_volume(values);
    attr->values = values->values;
    return SM_OK;
}

static sm_status set_attrs(const sm_call *call, sm_object dict, sm_variable *x)
{
    dict.role = "attrs";
    if (dict.kind != SM_OBJECT_DICT) return sm_refuse_object(call, dict, "a dict");
    const bool times = sm_holds_times(x);
    SM_TRY(sm_variable_after(call->graph, x, SM_COPIED, NULL, call->err));
    for (size_t i = 0; i < dict.count; i += 2) {
        sm_attr attr = {0};
        SM_TRY(sm_to_name(call, dict.items[i], &attr.name));
        if (sm_attr_is_reserved(attr.name))
            return sm_call_fail(
                call,
                "the formats keep their own structure in the attribute %s; choose another name",
                attr.name);
        if (times && (strcmp(attr.name, "units") == 0 || strcmp(attr.name, "calendar") == 0))
            return sm_call_fail(call, "the array holds times, which other %s would change",
                                attr.name);
        SM_TRY(read_attr(call, dict.items[i + 1], &attr));
        SM_TRY(sm_attrs_put(&x->attrs, call->graph->arena, &attr, call->err));
    }
    return SM_OK;
}

static sm_status assign_attrs(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    const sm_object dicts = sm_argument(call, "*dicts");
    for (size_t i = 0; i < dicts.count; i++) SM_TRY(set_attrs(call, dicts.items[i], &x));
    SM_TRY(set_attrs(call, sm_argument(call, "**attrs"), &x));
    return sm_return_array(call, &x, result);
}

/* ---- Names ---- */

static sm_status rename_one(const sm_call *call, sm_object names, const char **name)
{
    const sm_object *found = *name ? sm_dict_find(names, sm_string_object(*name)) : NULL;
    return found ? sm_to_name(call, *found, name) : SM_OK;
}

/* "lat_bnds" follows "lat", so that both it and the old one can be stored. */
static sm_status rename_bounds(const sm_call *call, const char *old, sm_coordinate *c)
{
    sm_graph *graph = call->graph;
    if (!c->bounds || strncmp(c->bounds->name, old, strlen(old)) != 0) return SM_OK;
    sm_coordinate *bounds;
    SM_TRY(sm_coordinate_edit_bounds(graph, c, &bounds, call->err));
    SM_TRY(sm_arena_print(graph->arena, &bounds->name, call->err, "%s%s", c->name,
                          bounds->name + strlen(old)));
    SM_TRY(sm_attrs_after(&c->attrs, SM_COPIED, NULL, graph->arena, &c->attrs, call->err));
    return sm_attrs_put_text(&c->attrs, graph->arena,
                             sm_attrs_find(&c->attrs, "climatology") ? "climatology" : "bounds",
                             bounds->name, call->err);
}

static sm_status rename_all(const sm_call *call, sm_object names, sm_variable *x)
{
    for (size_t i = 0; i < names.count; i += 2) {
        const sm_object old = names.items[i];
        if (old.kind != SM_OBJECT_STRING) return sm_refuse_object(call, old, "a name");
        if (!sm_has_coordinate(x, old.text)) return sm_refuse_coordinate(call, x, old.text);
    }
    for (int a = 0; a < x->node->ndim; a++) SM_TRY(rename_one(call, names, &x->dims[a]));
    SM_TRY(sm_variable_after(call->graph, x, SM_COPIED, NULL, call->err));
    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        const char *old = c.name;
        SM_TRY(rename_one(call, names, &c.name));
        if (c.name != old) SM_TRY(rename_bounds(call, old, &c));
        if (c.role == SM_SERIES_MAPPING && c.name != old)
            sm_attrs_remove(&x->attrs, "grid_mapping"); /* it is set anew when x is stored */
        SM_TRY(sm_coordinates_add(call->graph, &list, &c, call->err));
    }
    sm_variable_set_coordinates(x, list);
    return check_names(call, x);
}

static sm_status rename_array(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    const sm_object first = sm_argument(call, "new_name_or_name_dict");
    sm_object names = sm_argument(call, "**dims");
    if (first.kind == SM_OBJECT_DICT)
        SM_TRY(sm_dims_argument(call, "new_name_or_name_dict", &names));
    else if (!sm_is_none(first))
        SM_TRY(sm_to_name(call, first, &x.name));
    else if (names.count == 0)
        x.name = NULL;
    SM_TRY(rename_all(call, names, &x));
    return sm_return_array(call, &x, result);
}

/* ---- xr.DataArray ---- */

/* Without `dims`, the axes are named after the coordinates if each has one. */
static sm_status guess_dims(const sm_call *call, int ndim, sm_object coordinates, sm_object *dims)
{
    const bool listed = coordinates.kind == SM_OBJECT_LIST;
    const bool one_each = !sm_is_none(coordinates) && coordinates.count == (size_t)ndim << !listed;
    sm_object names[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++) {
        const sm_object *item = one_each ? &coordinates.items[a << !listed] : NULL;
        names[a] = sm_string_object(NULL);
        if (item && !listed)
            names[a] = *item;
        else if (item && item->kind == SM_OBJECT_TUPLE && item->count)
            names[a] = item->items[0];
        else if (item && sm_is_labelled(*item) && item->array->name)
            names[a].text = item->array->name;
        else
            SM_TRY(sm_arena_print(call->graph->arena, &names[a].text, call->err, "dim_%d", a));
    }
    return sm_return_items(call, SM_OBJECT_TUPLE, names, (size_t)ndim, dims);
}

/* Makes a dict of a list with the values of each dimension. */
static sm_status key_by_dimension(const sm_call *call, const sm_variable *x, sm_object *coordinates)
{
    if (coordinates->count != (size_t)x->node->ndim)
        return sm_call_fail(call, "a list of coords must have one for each axis of %s",
                            sm_show_variable(x).text);
    sm_object items[2 * SM_MAX_DIMS];
    for (size_t a = 0; a < coordinates->count; a++) {
        items[2 * a] = sm_string_object(x->dims[a]);
        items[2 * a + 1] = coordinates->items[a];
    }
    return sm_return_items(call, SM_OBJECT_DICT, items, 2 * coordinates->count, coordinates);
}

static sm_status data_array(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    sm_object coordinates = sm_argument(call, "coords"), dims = sm_argument(call, "dims");
    const sm_object name = sm_argument(call, "name"), attrs = sm_argument(call, "attrs");
    if (!sm_is_none(coordinates) && coordinates.kind != SM_OBJECT_DICT &&
        coordinates.kind != SM_OBJECT_LIST)
        return sm_refuse_object(call, coordinates, "a dict or a list");
    if (x.labelled && !sm_is_none(dims))
        return sm_call_fail(call, "%s has dimensions already; give its .values to name them anew",
                            sm_show_variable(&x).text);
    if (!x.labelled && sm_is_none(dims)) SM_TRY(guess_dims(call, x.node->ndim, coordinates, &dims));
    if (!x.labelled) SM_TRY(name_axes(call, dims, &x));
    if (coordinates.kind == SM_OBJECT_LIST) SM_TRY(key_by_dimension(call, &x, &coordinates));
    if (!sm_is_none(coordinates)) {
        x.coordinate_count = 0;
        SM_TRY(set_coordinates(call, coordinates, false, &x));
    }
    if (!sm_is_none(name)) SM_TRY(sm_to_name(call, name, &x.name));
    if (!sm_is_none(attrs) && !sm_holds_times(&x)) x.attrs = (sm_attrs){0};
    if (!sm_is_none(attrs)) SM_TRY(set_attrs(call, attrs, &x));
    return sm_return_array(call, &x, result);
}

const sm_function sm_labelling_functions[] = {
    {"xr.DataArray", "data, coords=None, dims=None, name=None, attrs=None", data_array, 0,
     SM_KEEPS_LABELS},
    {"DataArray.coords", NULL, coords, 0, SM_KEEPS_LABELS},
    {"DataArray.rename", "a, /, new_name_or_name_dict=None, **dims", rename_array, 0,
     SM_KEEPS_LABELS},
    {"DataArray.assign_coords", "a, /, coords=None, **dims", assign_coords, 0, SM_KEEPS_LABELS},
    {"DataArray.assign_attrs", "a, /, *dicts, **attrs", assign_attrs, 0, SM_KEEPS_LABELS},
    {"DataArray.drop_vars", "a, /, names, *, errors='raise'", drop_vars, 0, SM_KEEPS_LABELS},
    {0},
};
