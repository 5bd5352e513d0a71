/* What is missing, and what stored values stand for. All local. */
#pragma once

#include "format/source.h"
#include "format/unpack.h"

/* Reads an array's packing, its valid range and all that marks its values as missing: _FillValue,
 * missing_value, netCDF's default fill and NumPy's NaT. After a failure it is all zeros. */
sm_status sm_unpacking_from(const sm_array_labels *labels, sm_type stored, bool coordinate,
                            sm_unpacking *unpacking, sm_error *err);

/* Gives bounds their coordinate's conversion of times, and what marks those as missing. */
void sm_unpacking_inherit(sm_unpacking *bounds, sm_type stored, const sm_unpacking *coordinate);

/* As sm_attrs_after for SM_UNPACKED, but the ranges are kept: in float64, unpacked as the values
 * are. */
sm_status sm_attrs_unpacked(const sm_attrs *attrs, sm_type stored, const sm_unpacking *unpacking,
                            sm_arena *arena, sm_attrs *result, sm_error *err);

/* Give _FillValue, or the ranges of unpacked values, the array's own type as CF asks, or remove
 * what that type cannot hold. */
sm_status sm_fit_fill_value(sm_attrs *attrs, sm_type type, sm_arena *arena, sm_error *err);
sm_status sm_fit_ranges(sm_attrs *attrs, sm_type type, sm_arena *arena, sm_error *err);
