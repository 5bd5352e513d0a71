/* x[key], and x[key] = value. All local. */
#pragma once

#include "script/convert.h"

/* What a key takes of an array. The axes that a mask of an ndarray covers count as one here. */
typedef struct {
    sm_box shape;
    sm_pick picks[SM_MAX_DIMS];
    sm_axes dropped;

    /* The axis that each of the result's is, or -1 for a new one. */
    int ndim, order[SM_MAX_DIMS];

    /* An ndarray's one list or mask, or NULL. Its pick is not known before sm_index_resolve. */
    const sm_node *list;
    bool is_mask;
    int list_axis;
} sm_index;

sm_status sm_index_read(const sm_call *call, const sm_variable *x, sm_object key, sm_index *index);

/* Computes the list or the mask. */
sm_status sm_index_resolve(const sm_call *call, sm_index *index);

/* Selects by a resolved index. `drop` is as in sm_variable_select. */
sm_status sm_index_apply(const sm_call *call, const sm_index *index, bool drop, sm_variable *x);

/* The positions that a slice takes of `length`, which may be none. */
sm_status sm_slice_to_pick(const sm_call *call, sm_object slice, uint64_t length, sm_pick *pick);

/* Whether a DataArray has a coordinate or a dimension of that name. */
bool sm_has_coordinate(const sm_variable *x, const char *name);
void sm_suggest_coordinates(const sm_variable *x, sm_suggestion *suggestion);
sm_status sm_refuse_coordinate(const sm_call *call, const sm_variable *x, const char *name);

/* x["lat"] or x["time.month"]. A dimension without a coordinate counts its positions. */
sm_status sm_get_coordinate(const sm_call *call, const sm_variable *x, const char *name,
                            sm_variable *values);

sm_status sm_get_item(const sm_call *call, const sm_variable *x, sm_object key, sm_object *result);

/* Gives what x is afterwards. With a function as `combine`, the new values are combine(old, value).
 */
sm_status sm_set_item(const sm_call *call, const sm_variable *x, sm_object key,
                      const sm_function *combine, sm_object value, sm_object *result);
