/* What attributes say about the values of an array. All local. */
#pragma once

#include "base/attr.h"
#include "format/unpack.h"

/* Reads scale_factor, add_offset, _FillValue, missing_value and _Unsigned. */
sm_status sm_unpacking_from(const sm_attrs *attrs, sm_type stored, sm_unpacking *unpacking,
                            sm_error *err);

/* Refuses units, a calendar or a map projection other than those of the first file, unless they
 * are times that can be converted. */
sm_status sm_match_units(const sm_attrs *attrs, const sm_attrs *first, sm_retiming *retiming,
                         sm_error *err);

/* The same for bounds, which have their coordinate's calendar unless they name one. `parent` holds
 * that coordinate's attributes, or is NULL for an array that is no bounds. */
sm_status sm_match_units_under(const sm_attrs *parent, const sm_attrs *attrs, const sm_attrs *first,
                               sm_retiming *retiming, sm_error *err);

/* Removes the attributes that hold only for the stored values. */
void sm_drop_packing(sm_attrs *attrs);

/* Some of valid_range, valid_min, valid_max and actual_range. */
typedef unsigned sm_range_set;
#define SM_ALL_RANGES (~(sm_range_set)0)

sm_range_set sm_ranges_that_differ(const sm_attrs *a, const sm_attrs *b);
void sm_drop_ranges(sm_attrs *attrs, sm_range_set set);

/* Gives _FillValue the array's own type, as every format needs, or removes it if it cannot. */
sm_status sm_fit_fill_value(sm_attrs *attrs, sm_type type, sm_arena *arena, sm_error *err);
