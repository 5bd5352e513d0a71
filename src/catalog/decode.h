/* When a view's values are unpacked, and the attributes that tell what is missing. All local. */
#pragma once

#include "catalog/view.h"

/* What becomes of a view's values. */
typedef struct {
    bool copies;   /* they are written without arithmetic, */
    sm_type type;  /* in this type, or with SM_TYPE_NONE in their own */
    bool computes; /* arithmetic is done on them */
} sm_view_use;

/* Decides whether the view gives stored or unpacked values, and sets its type. Gives NULL, or what
 * sm_unpack has still to apply, with screening, as they become float64 for arithmetic. */
sm_status sm_view_decode(sm_view *view, const sm_view_traits *traits, sm_view_use use,
                         sm_arena *arena, const sm_unpacking **later, sm_error *err);

/* From the attributes of a view's stored values to those of its unpacked ones. */
sm_status sm_view_unpack_attrs(const sm_view *view, const sm_view_traits *traits, sm_attrs *attrs,
                               sm_arena *arena, sm_error *err);

/* Completes the attributes of an array of `type` that holds values of the view: _FillValue and the
 * ranges. `unpacked` tells whether those were unpacked on the way, by the view or later. */
sm_status sm_view_mark_missing(const sm_view *view, const sm_view_traits *traits, bool unpacked,
                               sm_type type, sm_attrs *attrs, sm_arena *arena, sm_error *err);
