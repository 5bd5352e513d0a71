#include "base/attr.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const sm_attr *sm_attrs_find(const sm_attrs *attrs, const char *name)
{
    for (size_t i = 0; i < attrs->count; i++)
        if (strcmp(attrs->items[i].name, name) == 0) return &attrs->items[i];
    return NULL;
}

const char *sm_attrs_text(const sm_attrs *attrs, const char *name)
{
    const sm_attr *attr = sm_attrs_find(attrs, name);
    if (!attr || attr->type != SM_TEXT || attr->count != 1 || attr->json) return NULL;
    return *(const char *const *)attr->values;
}

sm_status sm_attrs_put(sm_attrs *attrs, sm_arena *arena, const sm_attr *attr, sm_error *err)
{
    const sm_attr *namesake = sm_attrs_find(attrs, attr->name);
    const size_t at = namesake ? (size_t)(namesake - attrs->items) : attrs->count;
    if (!namesake) SM_TRY(SM_PUSH(arena, attrs->items, attrs->count, err));
    attrs->items[at] = *attr;
    return SM_OK;
}

sm_status sm_attrs_put_value(sm_attrs *attrs, sm_arena *arena, const char *name, sm_type type,
                             const void *value, sm_error *err)
{
    const void *copy = sm_arena_copy(arena, value, sm_type_bytes(type));
    if (!copy) return sm_fail_memory(err);
    const sm_attr attr = {.name = name, .type = type, .scalar = true, .count = 1, .values = copy};
    return sm_attrs_put(attrs, arena, &attr, err);
}

sm_status sm_attrs_put_text(sm_attrs *attrs, sm_arena *arena, const char *name, const char *text,
                            sm_error *err)
{
    const char *copy;
    SM_TRY(sm_arena_print(arena, &copy, err, "%s", text));
    return sm_attrs_put_value(attrs, arena, name, SM_TEXT, &copy, err);
}

void sm_attrs_remove(sm_attrs *attrs, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < attrs->count; i++)
        if (strcmp(attrs->items[i].name, name) != 0) attrs->items[kept++] = attrs->items[i];
    attrs->count = kept;
}

static bool values_equal(const sm_attr *a, const sm_attr *b, uint64_t i)
{
    const char *x = (const char *)a->values + i * sm_type_bytes(a->type);
    const char *y = (const char *)b->values + i * sm_type_bytes(b->type);
    if (a->type == SM_TEXT && b->type == SM_TEXT)
        return sm_same_text(((const char *const *)a->values)[i],
                            ((const char *const *)b->values)[i]);
    if (a->type > SM_FLOAT64 || b->type > SM_FLOAT64)
        return a->type == b->type && memcmp(x, y, sm_type_bytes(a->type)) == 0;
    const long double u = sm_value_get(a->type, x), v = sm_value_get(b->type, y);
    return u == v || (isnan(u) && isnan(v));
}

bool sm_attr_equal(const sm_attr *a, const sm_attr *b)
{
    if (!a || !b) return a == b;
    if (a->type == SM_TYPE_NONE || b->type == SM_TYPE_NONE) return a->type == b->type;
    if (a->count != b->count) return false;
    for (uint64_t i = 0; i < a->count; i++)
        if (!values_equal(a, b, i)) return false;
    return true;
}

bool sm_attr_near(const sm_attr *a, const sm_attr *b)
{
    for (uint64_t i = 0; i < a->count && a->count == b->count; i++) {
        long double x, y;
        if (!sm_attr_number(a, i, &x) || !sm_attr_number(b, i, &y) ||
            fabsl(x - y) > 0x1p-22L * fabsl(y))
            return false;
    }
    return a->count == b->count;
}

bool sm_attr_number(const sm_attr *attr, uint64_t i, long double *number)
{
    if (attr->type == SM_TEXT) {
        const char *text = ((const char *const *)attr->values)[i];
        char *end;
        *number = strtod(text, &end);
        return end != text && !*end;
    }
    if (!sm_type_is_real(attr->type)) return false;
    *number = sm_value_get(attr->type, (const char *)attr->values + i * sm_type_bytes(attr->type));
    return true;
}

bool sm_attr_is_reserved(const char *name)
{
    static const char *const reserved[] = {"CLASS",
                                           "NAME",
                                           "DIMENSION_LIST",
                                           "DIMENSION_LABELS",
                                           "REFERENCE_LIST",
                                           "_NCProperties",
                                           "_Netcdf4Dimid",
                                           "_nc3_strict",
                                           "_Netcdf4Coordinates",
                                           "_ARRAY_DIMENSIONS"};
    for (size_t i = 0; i < SM_COUNT(reserved); i++)
        if (strcmp(name, reserved[i]) == 0) return true;
    return false;
}
