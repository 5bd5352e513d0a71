#include "labels/conventions.h"

#include "base/text.h"
#include "labels/calendar.h"

#include <math.h>
#include <strings.h>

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
    return (sm_type_kind(type) == 'f' || number == rintl(number)) &&
           sm_value_set(type, bits, number);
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

sm_status sm_unpacking_from(const sm_attrs *attrs, sm_type stored, sm_unpacking *u, sm_error *err)
{
    *u = (sm_unpacking){0};
    if (stored <= SM_BOOL || stored > SM_FLOAT64) return SM_OK;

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

/* Its kind and its numbers define a projection. The other texts have many spellings. */
static sm_status match_projection(const sm_attrs *attrs, const sm_attrs *first, sm_error *err)
{
    static const char kind[] = "grid_mapping_name";
    if (!sm_attrs_find(first, kind)) return SM_OK;
    for (const sm_attr *wanted = first->items; wanted < first->items + first->count; wanted++) {
        const sm_attr *found = sm_attrs_find(attrs, wanted->name);
        const bool same = !found || *wanted->name == '_' ||
                          (wanted->type != SM_TEXT
                               ? sm_attr_near(found, wanted)
                               : !sm_same_text(wanted->name, kind) || sm_attr_equal(found, wanted));
        if (!same)
            return sm_fail(err, SM_INVALID,
                           "its %s is not the first file's; put them on one grid first",
                           wanted->name);
    }
    return SM_OK;
}

static const char *calendar_of(const sm_attrs *attrs, const sm_attrs *parent)
{
    const char *own = sm_attrs_text(attrs, "calendar");
    return own || !parent ? own : sm_attrs_text(parent, "calendar");
}

sm_status sm_match_units_under(const sm_attrs *parent, const sm_attrs *attrs, const sm_attrs *first,
                               sm_retiming *retiming, sm_error *err)
{
    SM_TRY(match_projection(attrs, first, err));
    const char *units = sm_attrs_text(attrs, "units"), *wanted = sm_attrs_text(first, "units");
    const char *calendar = calendar_of(attrs, parent), *first_calendar = calendar_of(first, parent);
    const bool times = sm_units_are_time(units) && sm_units_are_time(wanted);
    if ((times || (calendar && first_calendar)) && !sm_same_calendar(calendar, first_calendar))
        return sm_fail(err, SM_INVALID,
                       "its calendar is '%s', but the first file's is '%s'; convert one of them",
                       calendar ? calendar : "standard",
                       first_calendar ? first_calendar : "standard");
    if (!units || !wanted || sm_same_text(units, wanted)) return SM_OK;
    if (times && sm_retiming_between(units, wanted, calendar, retiming)) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "its units are '%s', but the first file's are '%s'; convert one of them", units,
                   wanted);
}

sm_status sm_match_units(const sm_attrs *attrs, const sm_attrs *first, sm_retiming *retiming,
                         sm_error *err)
{
    return sm_match_units_under(NULL, attrs, first, retiming, err);
}

void sm_drop_packing(sm_attrs *attrs)
{
    static const char *const names[] = {"scale_factor", "add_offset", "_FillValue", "missing_value",
                                        "_Unsigned"};
    for (size_t i = 0; i < SM_COUNT(names); i++) sm_attrs_remove(attrs, names[i]);
    /* xarray stores bool as int8 with this mark, and would make a mean bool too. */
    if (sm_same_text(sm_attrs_text(attrs, "dtype"), "bool")) sm_attrs_remove(attrs, "dtype");
}

static const char *const ranges[] = {"valid_range", "valid_min", "valid_max", "actual_range"};

sm_range_set sm_ranges_that_differ(const sm_attrs *a, const sm_attrs *b)
{
    sm_range_set set = 0;
    for (size_t i = 0; i < SM_COUNT(ranges); i++)
        if (!sm_attr_equal(sm_attrs_find(a, ranges[i]), sm_attrs_find(b, ranges[i])))
            set |= 1u << i;
    return set;
}

void sm_drop_ranges(sm_attrs *attrs, sm_range_set set)
{
    for (size_t i = 0; i < SM_COUNT(ranges); i++)
        if (set >> i & 1) sm_attrs_remove(attrs, ranges[i]);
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
