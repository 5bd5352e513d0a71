/* What one run of a job's lines or steps gives: the arrays to store, with their names, types and
 * labels. All local. */
#pragma once

#include "catalog/catalog.h"
#include "format/sink.h"
#include "graph/graph.h"

/* A statistic is one of the job's `statistics`. All that `compute` stores is an array. */
typedef enum { SM_ROLE_COORDINATE, SM_ROLE_STATISTIC, SM_ROLE_ARRAY } sm_role;

/* What the job asks for in the storing of one array. The planner chooses the rest. */
typedef struct {
    sm_grid_kind chunks, shards;                     /* SM_GRID_LIST for any that gives lengths */
    uint64_t chunk[SM_MAX_DIMS], shard[SM_MAX_DIMS]; /* 0 where it gives none */
    sm_compressor compressor;                        /* with the format's default filled in */
    const char *chunks_where, *shards_where;         /* never NULL */
    const char *compressor_where;                    /* NULL if the job gives none */
} sm_layout_request;

typedef struct {
    sm_role role;
    sm_target target; /* the planner fills in its chunks, shards and compressor */
    sm_layout_request layout;
    const sm_node *node; /* of the target's shape, in any type that can be cast to the target's */
    const sm_attrs_spec *set_attrs; /* by the job, and already among the target's; or NULL */

    /* Of a coordinate: the same values, in which the first `dropped` axes have one position. */
    sm_view view;
    int dropped;
    bool own; /* it is made for this array, so no other can share it */
} sm_member;

typedef struct {
    const char *input; /* its name, or NULL for */
    size_t assignment; /* an earlier one */
} sm_dependency;

/* A name that a line of `compute` assigns to, a step or a statistic; for plans and reports. */
typedef struct {
    int line; /* of the job file, or 0 */
    const char *name;
    const sm_node *node;     /* NULL for a value that is no array */
    sm_type type;            /* Python's */
    const char *const *dims; /* NULL for a NumPy array */
    const sm_dependency *uses;
    size_t use_count;
    bool stored;
} sm_assignment;

/* An input by the name that the lines know it by. */
typedef struct {
    const char *name;
    const sm_input *input;
    const sm_input_spec *spec;
} sm_binding;

typedef struct {
    const sm_spec *spec;
    sm_graph *graph;
    sm_format format;
    const sm_binding *bindings; /* that of `input` first, if the job has that key */
    size_t binding_count;
    const char *path; /* only the arrays that go to this output are members */
    const char *file; /* for {stem} and {parent}, or NULL */

    sm_member *members; /* coordinates, statistics, arrays: the order of publishing */
    size_t member_count;
    sm_assignment *assignments;
    size_t assignment_count;
    sm_view *selected; /* the inputs' coordinates as the job selects them, for `slabmill plan` */
    size_t selected_count;
    bool level; /* of an OME-Zarr image, whose levels share their axes' names but not lengths */
} sm_result;

/* The member of that name, or NULL. */
const sm_member *sm_result_find(const sm_result *result, const char *name);

/* Fills in the members and assignments from the fields before them. Everything lives in the graph's
 * arena. */
sm_status sm_result_make(sm_result *result, sm_notes *notes, sm_error *err);
