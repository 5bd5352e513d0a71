/* What the lines' objects are, in JSON. */
#include "catalog/range.h"
#include "cli/session/session.h"
#include "plan/overview.h"
#include "script/function.h"

#include <string.h>

static json_t *text_or_null(const char *text)
{
    return text ? sm_json_string(text) : json_null();
}

static json_t *array_json(const sm_variable *x)
{
    json_t *shape = json_array(), *dims = x->labelled ? json_array() : json_null();
    for (int a = 0; a < x->node->ndim; a++) {
        json_array_append_new(shape, json_integer((json_int_t)x->node->shape[a]));
        if (x->labelled) json_array_append_new(dims, text_or_null(x->dims[a]));
    }
    return json_pack("{ss so so ss so}", "kind", "array", "shape", shape, "dims", dims, "dtype",
                     sm_type_is_number(x->dtype) ? sm_type_name(x->dtype) : "str", "name",
                     text_or_null(x->name));
}

static json_t *items_json(sm_kept_objects *kept, const char *kind, sm_object object)
{
    json_t *items = json_array();
    for (size_t i = 0; i < object.count; i++) {
        if (json_array_append_new(items, sm_object_json(kept, object.items[i])) == 0) continue;
        json_decref(items);
        return NULL;
    }
    return json_pack("{ss so}", "kind", kind, "items", items);
}

static json_t *text_json(const char *kind, const char *text)
{
    return json_pack("{ss so}", "kind", kind, "text", sm_json_string(text));
}

/* Numbers go as text, as JSON has no NaN. */
static json_t *number_json(sm_object number)
{
    sm_phrase text = {""};
    if (number.kind == SM_OBJECT_FLOAT)
        sm_phrase_append(&text, "%.17g", number.real);
    else
        sm_phrase_append(&text, "%.0Lf", (long double)number.integer);
    return text_json(number.kind == SM_OBJECT_FLOAT ? "float" : "int", text.text);
}

static json_t *kind_json(sm_kept_objects *kept, sm_object object)
{
    switch (object.kind) {
    case SM_OBJECT_ARRAY: return array_json(object.array);
    case SM_OBJECT_LIST: return items_json(kept, "list", object);
    case SM_OBJECT_TUPLE: return items_json(kept, "tuple", object);
    case SM_OBJECT_DICT: return items_json(kept, "dict", object);
    case SM_OBJECT_INT:
    case SM_OBJECT_FLOAT: return number_json(object);
    case SM_OBJECT_NONE: return text_json("none", "");
    case SM_OBJECT_BOOL: return text_json("bool", object.integer ? "True" : "");
    case SM_OBJECT_STRING: return text_json("str", object.text);
    case SM_OBJECT_DTYPE: return text_json("dtype", sm_type_name(object.dtype));
    case SM_OBJECT_MODULE: return text_json("module", object.text);
    case SM_OBJECT_FUNCTION: return text_json("function", object.function->parameters);
    default: return text_json("object", sm_show_object(object).text);
    }
}

json_t *sm_object_json(sm_kept_objects *kept, sm_object object)
{
    sm_error ignored;
    if (SM_PUSH(kept->graph->arena, kept->items, kept->count, &ignored) != SM_OK) return NULL;
    const size_t handle = kept->count - 1;
    kept->items[handle] = object;
    json_t *json = kind_json(kept, object);
    json_object_set_new(json, "handle", json_integer((json_int_t)handle));
    return json;
}

/* The names in the table that begin with the owner's. */
static json_t *members_json(const char *owner)
{
    json_t *members = json_array();
    const size_t skipped = strlen(owner) + 1;
    for (const sm_function *const *list = sm_function_lists; *list; list++) {
        for (const sm_function *row = *list; row->names; row++) {
            for (const char *name = row->names; *name; name += strspn(name, " ")) {
                const size_t bytes = strcspn(name, " ");
                if (strncmp(name, owner, skipped - 1) == 0 && name[skipped - 1] == '.')
                    json_array_append_new(
                        members, json_stringn(name + skipped, strcspn(name + skipped, ". ")));
                name += bytes;
            }
        }
    }
    return members;
}

/* Only a coordinate that is read as it stands has a range here. */
static json_t *coordinate_json(sm_graph *graph, const sm_variable *x, const sm_coordinate *c)
{
    json_t *dims = json_array();
    for (int a = 0; a < x->node->ndim; a++)
        if (c->axes >> a & 1) json_array_append_new(dims, text_or_null(x->dims[a]));
    sm_view view;
    int dropped;
    sm_coordinate_range range;
    sm_error ignored;
    if (!sm_node_as_view(graph, c->node, &view, &dropped) ||
        sm_view_range(graph->reader, &view, graph->arena, &range, &ignored) != SM_OK)
        range = (sm_coordinate_range){0};
    return json_pack("{so so so so so}", "name", sm_json_string(c->name), "dims", dims, "first",
                     text_or_null(range.first), "last", text_or_null(range.last), "units",
                     text_or_null(range.units));
}

json_t *sm_object_details_json(sm_graph *graph, sm_object object)
{
    json_t *coordinates = json_array(), *attrs = json_object();
    const char *owner = object.kind == SM_OBJECT_MODULE     ? object.text
                        : object.kind == SM_OBJECT_INSTANCE ? object.class_name
                                                            : "";
    if (object.kind == SM_OBJECT_ARRAY) {
        const sm_variable *x = object.array;
        owner = x->labelled ? "DataArray" : "ndarray";
        for (size_t i = 0; i < x->coordinate_count; i++)
            if (x->coordinates[i].name)
                json_array_append_new(coordinates, coordinate_json(graph, x, &x->coordinates[i]));
        for (size_t i = 0; i < x->attrs.count; i++) {
            const char *name = x->attrs.items[i].name, *text = sm_attrs_text(&x->attrs, name);
            if (text) json_object_set_new(attrs, name, sm_json_string(text));
        }
    }
    return json_pack("{so so so}", "members", members_json(owner), "coordinates", coordinates,
                     "attrs", attrs);
}
