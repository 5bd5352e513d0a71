/* A series is one array as it occurs in each of a job's files. All local. */
#pragma once

#include "format/reader.h"
#include "job/resolve.h"

typedef struct {
    uint64_t length, chunk, file; /* the last as in sm_chunk_files */
    int64_t stored_as;            /* the axis in the file, which may have them in another order */
} sm_variant_axis;

/* How one file stores the array. Files that store it alike share a variant. It holds no pointers
 * and no stray bytes, so it can be compared and sent as it is. Its axes are followed by the array's
 * name, and it ends with what is `kept` of the array. */
typedef struct {
    sm_unpacking unpacking;
    uint64_t offset, record_bytes, work_bytes;
    uint32_t bytes; /* of all this, a multiple of 8 */
    uint32_t kept_bytes;
    uint8_t type, ndim, layout, record_axes;
    bool fortran : 1, swapped : 1, compressed : 1, borrowed : 1, key_prefix : 1;
    char key_separator;
    sm_variant_axis axes[];
} sm_variant;

typedef enum {
    SM_SERIES_DATA,
    SM_SERIES_COORDINATE,
    SM_SERIES_BOUNDS,  /* of the series before it */
    SM_SERIES_MAPPING, /* holds the attributes of a map projection */
    SM_SERIES_SIBLING  /* tells what NWB's data mean; the scan compares it, and then drops it */
} sm_series_role;

/* What is not said of each file is the first file's. */
typedef struct {
    sm_series_role role;
    const char *name;
    sm_type type;
    uint64_t text_bytes;
    uint64_t text_limit_bytes; /* the memory that its strings may take */
    sm_outline outline;
    sm_attrs attrs;
    int data_axis[SM_MAX_DIMS];                /* the data's axis that each axis is, or -1 */
    const sm_selector *selectors[SM_MAX_DIMS]; /* from input.select; NULL takes everything */
    bool joined;                               /* every file adds to it; else the first gives it */
    bool captioned;                            /* as in sm_array_labels */
    const sm_variant **variants;               /* for each file */
} sm_series;

/* Replaces `variant` with the bytes of one. Axis a of the series is stored axis order[a]. */
sm_status sm_variant_pack(const char *name, const sm_array_info *info, const int *order,
                          const sm_unpacking *unpacking, sm_text *variant, sm_error *err);

static inline const char *sm_variant_name(const sm_variant *variant)
{
    return (const char *)(variant->axes + variant->ndim);
}

uint64_t sm_variant_chunk_bytes(const sm_variant *variant);

/* The array in the file at `path`, as it is stored. */
void sm_variant_origin(const sm_variant *variant, const char *path, sm_origin *origin);

/* Starts a series with its first file, and has room for `files`. */
sm_status sm_series_begin(sm_series *series, const char *name, const sm_array_info *info,
                          const sm_array_labels *labels, const sm_unpacking *unpacking,
                          uint64_t files, sm_arena *arena, sm_error *err);

/* A series of one C-ordered array that is in no file. */
sm_status sm_series_made_up(sm_series *series, sm_type type, int ndim, const uint64_t *shape,
                            sm_arena *arena, sm_error *err);

/* Whether it is a character array, whose last axis is the letters of its strings. */
bool sm_series_is_spelled(const sm_series *series);

/* Whether input.select leaves it one position of each file's data. */
bool sm_series_is_point(const sm_series *series);

/* What input.select takes from each axis of the series in one file. */
sm_status sm_series_picks(const sm_series *series, const sm_variant *variant, const char *where,
                          sm_pick *picks, sm_error *err);
