/* Attributes of an array or a file, in a form that belongs to no format. */
#pragma once

#include "base/arena.h"
#include "base/type.h"

typedef struct {
    const char *name;
    sm_type type; /* a number type or SM_TEXT; SM_TYPE_NONE for one that cannot be carried */
    bool scalar;  /* one value, not a list of one */
    bool json;    /* one text that is a JSON value with no other form: an object, null, ... */
    int ndim;     /* 2 or more for a table of values, which then has `shape`; else 0 */
    const uint64_t *shape;
    uint64_t count;
    const void *values;
} sm_attr;

/* Starts zeroed, and grows by sm_attrs_put alone. */
typedef struct {
    sm_attr *items;
    size_t count;
} sm_attrs;

const sm_attr *sm_attrs_find(const sm_attrs *attrs, const char *name);

/* The attribute's value if it is one text, else NULL. */
const char *sm_attrs_text(const sm_attrs *attrs, const char *name);

/* Adds an attribute or replaces its namesake. What `attr` points to is borrowed. */
sm_status sm_attrs_put(sm_attrs *attrs, sm_arena *arena, const sm_attr *attr, sm_error *err);

/* These copy the value, and borrow the name. */
sm_status sm_attrs_put_text(sm_attrs *attrs, sm_arena *arena, const char *name, const char *text,
                            sm_error *err);
sm_status sm_attrs_put_value(sm_attrs *attrs, sm_arena *arena, const char *name, sm_type type,
                             const void *value, sm_error *err);

void sm_attrs_remove(sm_attrs *attrs, const char *name);

/* Whether both have the same values, whatever their types; NaN equals NaN. Accepts NULL. */
bool sm_attr_equal(const sm_attr *a, const sm_attr *b);

/* Whether both have as many numbers, which differ by no more than float32's rounding. */
bool sm_attr_near(const sm_attr *a, const sm_attr *b);

/* Value `i` as a real number, if it is one or spells one. Some writers put numbers in text, and
 * JSON has no other way to hold an infinity. */
bool sm_attr_number(const sm_attr *attr, uint64_t i, long double *number);

/* Whether dimension scales, netCDF-C or xarray keep their own structure under that name. A job
 * cannot set such an attribute, and HDF5's is neither read nor written as one. */
bool sm_attr_is_reserved(const char *name);
