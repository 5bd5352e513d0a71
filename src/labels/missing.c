#include "labels/missing.h"

#include "labels/attributes.h"
#include "labels/calendar.h"

#include <math.h>
#include <strings.h>

enum { VALID_MIN, VALID_MAX, VALID_RANGE, ACTUAL_RANGE, RANGE_COUNT };

static const char *const ranges[] = {"valid_min", "valid_max", "valid_range", "actual_range"};

static sm_status read_factor(const sm_attrs *attrs, const char *name, double *factor, sm_error *err)
{
    const sm_attr *attr = sm_attrs_find(attrs, name);
    long double number;
    if (!attr) return SM_OK;
    if (attr->count != 1 || !sm_attr_number(attr, 0, &number))
        return sm_fail(
            err, SM_INVALID,
            "its %s is not one number; set input.decode to false to take the stored values", name);
    *factor = (double)number;
    return SM_OK;
}

/* Whether a value of `type` can be `number`, as far as a float's rounding allows. */
static bool store_as(sm_type type, long double number, uint64_t *bits)
{
    *bits = 0;
    return (sm_type_is_float(type) || number == rintl(number)) && sm_value_set(type, bits, number);
}

static sm_status read_missing(const sm_attr *attr, sm_type stored, sm_unpacking *u, sm_error *err)
{
    for (uint64_t i = 0; attr && i < attr->count; i++) {
        long double number;
        uint64_t bits;
        if (!sm_attr_number(attr, i, &number) || isnan(number)) continue;
        if (!store_as(stored, number, &bits) && !(u->as && store_as((sm_type)u->as, number, &bits)))
            continue;
        uint32_t at = 0;
        while (at < u->missing_count && u->missing[at] != bits) at++;
        if (at == SM_MAX_MISSING)
            return sm_fail(err, SM_INVALID,
                           "it has over %d missing values; set input.decode to false",
                           SM_MAX_MISSING);
        u->missing[at] = bits;
        u->missing_count += at == u->missing_count;
    }
    return SM_OK;
}

/* The least and greatest unpacked value that an attribute allows, if it is there and makes sense.
 */
static bool read_range(const sm_attrs *attrs, int which, sm_type stored, const sm_unpacking *u,
                       double ends[2])
{
    const sm_attr *attr = sm_attrs_find(attrs, ranges[which]);
    if (!attr || attr->count != (which < VALID_RANGE ? 1 : 2)) return false;
    /* CF gives valid ranges in stored values, but floats beside packed integers are unpacked. */
    const bool unpacked = u->packed && !sm_type_is_integer(attr->type) &&
                          (sm_type_is_integer(stored) || which == ACTUAL_RANGE);
    const bool reversed = u->packed && !unpacked && u->scale < 0;
    ends[0] = -INFINITY, ends[1] = INFINITY;
    for (uint64_t i = 0; i < attr->count; i++) {
        long double number;
        uint64_t bits;
        if (!sm_attr_number(attr, i, &number)) return false;
        if (!unpacked && store_as(stored, number, &bits))
            number = sm_value_get(u->as ? (sm_type)u->as : stored, &bits);
        ends[(i || which == VALID_MAX) != reversed] =
            u->packed && !unpacked ? (double)number * u->scale + u->offset : (double)number;
    }
    return ends[0] <= ends[1];
}

static sm_status read_declared(const sm_attrs *attrs, sm_type stored, sm_unpacking *u,
                               sm_error *err)
{
    const char *sign = sm_attrs_text(attrs, "_Unsigned");
    const char kind = sm_type_kind(stored);
    if (sign && strcasecmp(sign, kind == 'i' ? "true" : "false") == 0 && kind != 'f')
        u->as = (uint32_t)sm_type_of(kind == 'i' ? 'u' : 'i', sm_type_bytes(stored));

    if (sm_attrs_find(attrs, "scale_factor") || sm_attrs_find(attrs, "add_offset")) {
        u->packed = true;
        u->scale = 1;
        SM_TRY(read_factor(attrs, "scale_factor", &u->scale, err));
        SM_TRY(read_factor(attrs, "add_offset", &u->offset, err));
    }
    SM_TRY(read_missing(sm_attrs_find(attrs, "_FillValue"), stored, u, err));
    return read_missing(sm_attrs_find(attrs, "missing_value"), stored, u, err);
}

static sm_default_fill default_fill_of(const sm_array_labels *labels, sm_type stored,
                                       bool coordinate, const sm_unpacking *u)
{
    uint64_t bits;
    if (!sm_netcdf_default_fill(stored, &bits)) return SM_FILL_ORDINARY;
    for (uint32_t m = 0; m < u->missing_count; m++)
        if (u->missing[m] == bits) return SM_FILL_ORDINARY; /* it is masked as declared */
    if (labels->unwritten) return SM_FILL_UNWRITTEN;
    const bool floats = sm_type_is_float(stored);
    /* A coordinate has to compare equal to its copy in any format, and no time is that large. */
    if (coordinate)
        return floats && sm_units_are_time(sm_attrs_text(&labels->attrs, "units"))
                   ? SM_FILL_MISSING
                   : SM_FILL_ORDINARY;
    /* netCDF's guide has readers take every value of a byte as valid. */
    if (!labels->prefilled || sm_type_bytes(stored) == 1) return SM_FILL_ORDINARY;
    return floats ? SM_FILL_MISSING : SM_FILL_AMBIGUOUS;
}

sm_status sm_unpacking_from(const sm_array_labels *labels, sm_type stored, bool coordinate,
                            sm_unpacking *unpacking, sm_error *err)
{
    sm_unpacking u = *unpacking = (sm_unpacking){0};
    if (stored <= SM_BOOL || stored > SM_FLOAT64) return SM_OK;
    SM_TRY(read_declared(&labels->attrs, stored, &u, err));
    u.default_fill = (uint8_t)default_fill_of(labels, stored, coordinate, &u);

    const char *units = sm_attrs_text(&labels->attrs, "units");
    const bool times = sm_units_are_time(units) || sm_units_are_span(units);
    const bool masked = u.missing_count || u.default_fill == SM_FILL_UNWRITTEN;
    u.not_a_time = times && stored == SM_INT64;
    u.whole = times && !u.packed && sm_type_is_integer(stored) &&
              (masked ? coordinate && (u.not_a_time || sm_units_are_time(units)) : u.not_a_time);

    for (int which = 0; which < ACTUAL_RANGE && !coordinate; which++) {
        double ends[2];
        if (!read_range(&labels->attrs, which, stored, &u, ends)) continue;
        u.low = u.ranged ? fmax(u.low, ends[0]) : ends[0];
        u.high = u.ranged ? fmin(u.high, ends[1]) : ends[1];
        u.ranged = true;
    }
    *unpacking = u;
    return SM_OK;
}

void sm_unpacking_inherit(sm_unpacking *bounds, sm_type stored, const sm_unpacking *coordinate)
{
    bounds->time = coordinate->time;
    if (!coordinate->time.factor && !coordinate->not_a_time && !coordinate->default_fill) return;
    if (stored == SM_INT64 && !bounds->packed && !bounds->missing_count)
        bounds->not_a_time = bounds->whole = true;
    if (sm_type_is_float(stored) && !bounds->default_fill) bounds->default_fill = SM_FILL_MISSING;
}

static sm_status put_range(sm_attrs *attrs, int which, sm_type type, const void *ends,
                           sm_arena *arena, sm_error *err)
{
    const bool one = which < VALID_RANGE;
    const sm_attr attr = {.name = ranges[which],
                          .type = type,
                          .scalar = one,
                          .count = one ? 1 : 2,
                          .values =
                              sm_arena_copy(arena, ends, (one ? 1 : 2) * sm_type_bytes(type))};
    return attr.values ? sm_attrs_put(attrs, arena, &attr, err) : sm_fail_memory(err);
}

sm_status sm_attrs_unpacked(const sm_attrs *attrs, sm_type stored, const sm_unpacking *u,
                            sm_arena *arena, sm_attrs *result, sm_error *err)
{
    const sm_attrs packed = *attrs;
    SM_TRY(sm_attrs_after(&packed, SM_UNPACKED, NULL, arena, result, err));
    for (int which = 0; which < RANGE_COUNT && stored <= SM_FLOAT64; which++) {
        double ends[2];
        if (!read_range(&packed, which, stored, u, ends)) continue;
        /* A negative scale makes the least value the greatest. */
        const int now = which >= VALID_RANGE ? which : isinf(ends[0]) ? VALID_MAX : VALID_MIN;
        SM_TRY(put_range(result, now, SM_FLOAT64, ends + (now == VALID_MAX), arena, err));
    }
    return SM_OK;
}

sm_status sm_fit_ranges(sm_attrs *attrs, sm_type type, sm_arena *arena, sm_error *err)
{
    for (int which = 0; which < RANGE_COUNT; which++) {
        const sm_attr *attr = sm_attrs_find(attrs, ranges[which]);
        if (!attr) continue;
        unsigned char ends[2 * SM_MAX_ITEM_BYTES];
        bool fits = type <= SM_FLOAT64 && attr->count == (which < VALID_RANGE ? 1 : 2);
        for (uint64_t i = 0; fits && i < attr->count; i++) {
            long double number;
            fits = sm_attr_number(attr, i, &number) &&
                   sm_value_set(type, ends + i * sm_type_bytes(type), number);
        }
        if (fits)
            SM_TRY(put_range(attrs, which, type, ends, arena, err));
        else
            sm_attrs_remove(attrs, ranges[which]);
    }
    return SM_OK;
}

sm_status sm_fit_fill_value(sm_attrs *attrs, sm_type type, sm_arena *arena, sm_error *err)
{
    const sm_attr *fill = sm_attrs_find(attrs, "_FillValue");
    long double number;
    uint64_t bits;
    if (!fill || (fill->type == type && fill->count == 1 && type != SM_TEXT)) return SM_OK;
    if (type <= SM_FLOAT64 && fill->count == 1 && sm_attr_number(fill, 0, &number) &&
        store_as(type, number, &bits))
        return sm_attrs_put_value(attrs, arena, "_FillValue", type, &bits, err);
    sm_attrs_remove(attrs, "_FillValue");
    return SM_OK;
}
