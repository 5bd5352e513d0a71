/* A checked job: every key read into its type, and every default filled in that does not depend
 * on the inputs. A `where` is the place to name in a message: "job.yaml:12". */
#pragma once

#include "base/arena.h"
#include "base/attr.h"
#include "base/notes.h"
#include "base/pick.h"
#include "codec/compressor.h"
#include "format/format.h"
#include "format/generated/recipe.h"
#include "format/raw.h"
#include "job/syntax.h"

typedef struct {
    const char *name; /* NULL if the axis is given by number */
    int64_t number;
    const char *where; /* NULL if no axis is given */
} sm_axis_ref;

typedef struct {
    bool all; /* for a transpose: reverse the axes */
    sm_axis_ref *items;
    size_t count;
    const char *where; /* NULL if not given */
} sm_axis_list;

typedef enum { SM_SELECT_SLICE, SM_SELECT_INDEX, SM_SELECT_LIST, SM_SELECT_REST } sm_selector_kind;

typedef struct {
    sm_selector_kind kind;
    sm_axis_ref axis; /* in a mapping */
    bool has_start, has_stop;
    int64_t start, stop, step; /* an index is `start` */
    int64_t *list;
    size_t count;
} sm_selector;

typedef struct {
    bool by_axis; /* a mapping */
    sm_selector *items;
    size_t count;
    const char *where; /* NULL if not given */
} sm_selection;

typedef enum { SM_COMBINE_NONE, SM_COMBINE_STACK, SM_COMBINE_CONCAT } sm_combine;

typedef struct {
    const char *key;    /* for messages: "input", or "inputs.u" */
    const char *name;   /* in the lines of `compute`: "x", or "u" */
    const char **files; /* paths and patterns */
    size_t file_count;
    const char *files_from;
    const sm_recipe *generate;
    const sm_raw *raw;     /* or NULL */
    const char *attribute; /* or NULL */
    const char **datasets; /* without slashes at either end, so "/" is "" */
    size_t dataset_count;
    const char **dims;
    size_t dim_count;
    bool decode;
    sm_selection select;
    sm_axis_list transpose;
    bool stack_datasets;
    const char *dataset_dim; /* the name given to stack_datasets, or NULL */
    sm_combine combine;
    sm_axis_ref axis;
    const char *where, *files_where, *dataset_where, *dims_where;
} sm_input_spec;

typedef enum {
    SM_STEP_SUBTRACT_REFERENCE,
    SM_STEP_CENTER,
    SM_STEP_STANDARDIZE,
    SM_STEP_SCALE,
    SM_STEP_CLIP,
    SM_STEP_SELECT,
    SM_STEP_TRANSPOSE
} sm_step_kind;

typedef struct {
    sm_step_kind kind;
    const char *name, *where;
    sm_axis_list axes; /* a transpose's too; one for subtract_reference */
    bool skipna;
    sm_selector index; /* always a list */
    double epsilon, ddof, factor, offset;
    double min, max; /* infinite if left out */
    sm_selection select;
} sm_step_spec;

typedef enum {
    SM_STAT_MEAN,
    SM_STAT_SUM,
    SM_STAT_MIN,
    SM_STAT_MAX,
    SM_STAT_STD,
    SM_STAT_VAR,
    SM_STAT_COUNT,
    SM_STAT_CORRCOEF,
    SM_STAT_COV
} sm_stat_kind;

typedef struct {
    sm_stat_kind kind;
    const char *op; /* the kind, as a job spells it */
    const char *name, *where;
    sm_axis_list axes;
    bool skipna;
    double ddof;
} sm_stat_spec;

typedef enum { SM_GRID_AUTO, SM_GRID_NONE, SM_GRID_LIST, SM_GRID_BY_AXIS } sm_grid_kind;

typedef struct {
    sm_axis_ref axis; /* in a mapping */
    int64_t length;   /* positive, or -1 for the whole axis */
} sm_grid_item;

typedef struct {
    sm_grid_kind kind;
    sm_grid_item *items;
    size_t count;
    const char *where; /* NULL if not given */
} sm_grid_spec;

/* What `attrs` sets and removes. No name is in both lists. */
typedef struct {
    sm_attrs set;
    const char **removed;
    size_t removed_count;
    const char *where; /* NULL if not given */
} sm_attrs_spec;

/* An array that `compute` stores. Its type, chunks and shards are only those that it has itself:
 * whether those of the output reach it depends on its type and axes. */
typedef struct {
    const char *name;
    const char *path, *dataset;  /* its own or the output's, with {array} filled in */
    sm_type type;                /* SM_TYPE_NONE if not given */
    sm_grid_spec chunks, shards; /* shards default to SM_GRID_NONE */
    sm_compressor compressor;    /* its own or the output's */
    sm_attrs_spec attrs;         /* the output's, and then its own */
    const char *where, *dataset_where, *type_where;
    const char *compressor_where; /* NULL if neither gives one */
} sm_array_spec;

typedef struct {
    int levels; /* 0 if the output is no OME-Zarr image */
    sm_axis_list axes;
    struct {
        sm_axis_ref axis;
        double size;
    } * sizes; /* of pixels */
    size_t size_count;
    const char *unit; /* or NULL */
    const char *where;
} sm_multiscale_spec;

typedef struct {
    const char *path;    /* under `compute`, see each array's path and dataset */
    sm_format format;    /* SM_FORMAT_NONE if not given */
    const char *dataset; /* without slashes at either end, so "/" is "" */
    bool per_file;       /* the path or the dataset holds {stem} or {parent} */
    bool array, overwrite;
    const char *append, *append_where; /* the name of an axis, or NULL */
    sm_type type;                      /* SM_TYPE_NONE if not given */
    sm_grid_spec chunks, shards;       /* shards default to SM_GRID_NONE */
    sm_compressor compressor;
    sm_multiscale_spec multiscale;
    sm_attrs_spec attrs;   /* of the array, and not of its statistics */
    sm_array_spec *arrays; /* one or more under `compute`, else none; each name is defined */
    size_t array_count;
    const char *where, *path_where, *dataset_where, *type_where;
    const char *compressor_where, *arrays_where; /* NULL if not given */
} sm_output_spec;

typedef struct {
    uint64_t memory_bytes; /* 0 if not given */
    int threads;
    const char *scratch; /* or NULL */
} sm_resources_spec;

typedef struct {
    bool has_input;        /* always, without `compute` */
    sm_input_spec input;   /* zeroed without has_input */
    sm_input_spec *inputs; /* of the key `inputs`; each gives one array */
    size_t input_count;
    sm_syntax compute;
    sm_step_spec *steps;
    size_t step_count;
    sm_stat_spec *stats;
    size_t stat_count;
    sm_output_spec output;
    sm_resources_spec resources;
    const char *json;  /* the job as one line of JSON, which is itself a valid job file */
    uint64_t identity; /* a hash of all but `resources` and `output.overwrite` */
} sm_spec;

/* Local. Expands `~` and `${NAME}` and appends the job to `packed`, to be sent to other ranks. */
sm_status sm_job_pack(const sm_job *job, sm_text *packed, sm_error *err);

/* Local. Checks a packed job. The spec lives in `arena`. */
sm_status sm_spec_unpack(const sm_text *packed, sm_arena *arena, sm_spec *spec, sm_notes *notes,
                         sm_error *err);
