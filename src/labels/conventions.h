/* Units, calendars and map projections, which joined files must share. All local. */
#pragma once

#include "base/attr.h"
#include "format/unpack.h"

/* Refuses units, a calendar or a map projection other than those of the first file, unless they
 * are times or spans of time that can be converted. */
sm_status sm_match_units(const sm_attrs *attrs, const sm_attrs *first, sm_retiming *retiming,
                         sm_error *err);

/* The same for bounds, which have their coordinate's calendar unless they name one. `parent` holds
 * that coordinate's attributes, or is NULL for an array that is no bounds. */
sm_status sm_match_units_under(const sm_attrs *parent, const sm_attrs *attrs, const sm_attrs *first,
                               sm_retiming *retiming, sm_error *err);
