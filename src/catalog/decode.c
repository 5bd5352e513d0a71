#include "catalog/decode.h"

#include "labels/attributes.h"
#include "labels/missing.h"

#include <math.h>

/* The two have the same default fill value. */
static bool is_float_or_double(sm_type type)
{
    return type == SM_FLOAT32 || type == SM_FLOAT64;
}

static bool needs_unpacking(const sm_view_traits *traits, sm_view_use use)
{
    if (!traits->agree) return true;
    if (use.copies && !use.type) return false;
    if (use.copies)
        return !traits->plain || (traits->not_a_time && use.type != SM_INT64) ||
               (traits->default_fill &&
                !(is_float_or_double(traits->stored) && is_float_or_double(use.type)));
    /* Masking costs least in the cache, where arithmetic is done. */
    if (traits->alike) return !traits->plain && traits->unpacked != traits->stored;
    return !traits->plain || traits->ranged || traits->not_a_time ||
           (traits->default_fill && !is_float_or_double(traits->stored));
}

sm_status sm_view_decode(sm_view *view, const sm_view_traits *traits, sm_view_use use,
                         sm_arena *arena, const sm_unpacking **later, sm_error *err)
{
    const sm_unpacking *first = &view->series->variants[0]->unpacking;
    view->unpacked = needs_unpacking(traits, use);
    view->type = view->unpacked ? traits->unpacked : traits->stored;
    if (view->unpacked && traits->not_a_time && use.copies && sm_type_is_float(use.type))
        view->type = SM_FLOAT64;
    /* A copy that keeps its range leaves the judgement to its readers. */
    view->screened = use.computes || !(traits->ranged && traits->alike);

    sm_unpacking rest = view->unpacked ? (sm_unpacking){0} : *first;
    rest.whole = false;
    rest.not_a_time = traits->not_a_time && view->type == SM_INT64;
    if (!view->unpacked) rest.default_fill = (uint8_t)traits->default_fill;
    *later = NULL;
    if (sm_unpacking_is_idle(&rest)) return SM_OK;
    *later = sm_arena_copy(arena, &rest, sizeof rest);
    return *later ? SM_OK : sm_fail_memory(err);
}

sm_status sm_view_unpack_attrs(const sm_view *view, const sm_view_traits *traits, sm_attrs *attrs,
                               sm_arena *arena, sm_error *err)
{
    const sm_variant *first = view->series->variants[0];
    return traits->same_scale
               ? sm_attrs_unpacked(attrs, first->type, &first->unpacking, arena, attrs, err)
               : sm_attrs_after(attrs, SM_UNPACKED, NULL, arena, attrs, err);
}

sm_status sm_view_mark_missing(const sm_view *view, const sm_view_traits *traits, bool unpacked,
                               sm_type type, sm_attrs *attrs, sm_arena *arena, sm_error *err)
{
    const sm_series *series = view->series;
    uint64_t fill = 0;
    const bool bare = traits->plain && type != traits->stored; /* cast, with nothing to unpack */
    if (unpacked || bare) SM_TRY(sm_fit_ranges(attrs, type, arena, err));
    const bool masked = traits->masked || sm_attrs_find(&series->attrs, "_FillValue");
    if (unpacked || (bare && masked && traits->default_fill < SM_FILL_MISSING)) {
        if (masked && sm_type_is_float(type) && sm_value_set(type, &fill, NAN))
            return sm_attrs_put_value(attrs, arena, "_FillValue", type, &fill, err);
        if (traits->masked && type == SM_INT64 && series->role != SM_SERIES_DATA)
            return sm_attrs_put_value(attrs, arena, "_FillValue", type, &(int64_t){SM_NO_TIME},
                                      err);
        return SM_OK;
    }
    /* Other formats have no default fill, and xarray knows none. It wants one mark, though, and CF
     * none on coordinates. */
    const sm_default_fill least =
        series->role == SM_SERIES_DATA ? SM_FILL_MISSING : SM_FILL_UNWRITTEN;
    if (traits->default_fill >= least && series->role != SM_SERIES_MAPPING &&
        !sm_attrs_find(attrs, "_FillValue") && !sm_attrs_find(attrs, "missing_value") &&
        sm_netcdf_default_fill(traits->stored, &fill))
        SM_TRY(sm_attrs_put_value(attrs, arena, "_FillValue", traits->stored, &fill, err));
    return sm_fit_fill_value(attrs, type, arena, err);
}
