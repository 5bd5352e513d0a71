/* From variables to the members of a result: the arrays, and the coordinates that they share in
 * each group. All local. */
#pragma once

#include "script/variable.h"

/* A variable that is to be stored. */
typedef struct {
    sm_variable variable; /* with the attributes that it is stored with, and every axis named */
    sm_role role;
    const char *dataset;
    sm_type type;
    sm_layout_request layout;
    const sm_attrs_spec *attrs; /* that the job sets, or NULL */
    const char *stem;           /* what `<stem>_source_file` begins with */
    const char *name, *where;   /* for messages */
} sm_stored_variable;

/* Gives stand-in names to the axes that need them. */
sm_status sm_variable_name_axes(sm_graph *graph, sm_variable *x, sm_error *err);

/* What an array gets of which the job says nothing but `compressor`. `given` is NULL for the
 * default one. */
sm_layout_request sm_layout_default(const sm_result *result, sm_compressor compressor,
                                    const char *given);

/* Sets the chunks and shards of a request. */
sm_status sm_layout_resolve(const sm_grid_spec *chunks, const sm_grid_spec *shards,
                            const sm_variable *x, sm_layout_request *layout, sm_error *err);

sm_outline sm_variable_outline(const sm_variable *x);

/* Refuses a type that would lose an imaginary part, or that the format lacks. */
sm_status sm_check_stored_type(const sm_result *result, const sm_stored_variable *stored,
                               const char *type_where, sm_error *err);

/* Adds those of x's coordinates that are plain views of files to result->selected. */
sm_status sm_result_add_selected(sm_result *result, const sm_variable *x, sm_error *err);

/* Makes the members: first the coordinates, then these in their order. */
sm_status sm_result_set_members(sm_result *result, sm_stored_variable *stored, size_t count,
                                sm_notes *notes, sm_error *err);
