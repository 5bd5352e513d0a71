/* From an input of the catalog to variables. All local. */
#pragma once

#include "catalog/decode.h"
#include "script/variable.h"

/* Two variables on one input node, with all the names and coordinates that the input has. */
typedef struct {
    sm_variable read;    /* as the view gives it, which may be packed */
    sm_variable decoded; /* for arithmetic */
    const sm_view *view;
    sm_view_traits traits;
} sm_opened_input;

sm_status sm_input_open(sm_graph *graph, const sm_binding *binding, sm_view_use use,
                        sm_notes *notes, sm_opened_input *opened, sm_error *err);

/* The attributes that can be carried out of a file, with a warning for those of unknown types.
 * Their `owner` is an array's name, or "" for the root. */
sm_status sm_carry_attrs(const char *owner, const sm_attrs *from, sm_attrs *to, sm_arena *arena,
                         sm_notes *notes, sm_error *err);

/* Keeps the attributes that are true after the selecting, transposing and stacking of an input. */
sm_status sm_attrs_after_input(const sm_input_spec *spec, sm_attrs *attrs, sm_arena *arena,
                               sm_error *err);

/* Whether the input's keys put values on other axes. */
bool sm_input_moves_axes(const sm_input_spec *spec);
