/* Sources: the files and stores that arrays are read from. Every call is local and needs no MPI.
 *
 * A back end describes arrays and decodes one chunk at a time. Selecting, converting and copying
 * are the reader's business (format/reader.h). Names of arrays have no leading slash; an array
 * that is its whole file or store is named "". Every message names the file. */
#pragma once

#include "base/attr.h"
#include "base/box.h"
#include "base/text.h"
#include "codec/decoder.h"
#include "format/format.h"
#include "format/stamps.h"
#include "kernel/kernels.h"

typedef enum {
    SM_LAYOUT_FLAT,    /* plain values at even distances in the file, read without its back end */
    SM_LAYOUT_CHUNKED, /* a fetch costs a whole chunk */
    SM_LAYOUT_PARTIAL  /* a fetch costs only the part of the chunk that is needed */
} sm_layout;

/* How the chunks of a Zarr array are files. */
typedef struct {
    char separator;              /* in their keys; 0 for an array of another format */
    bool prefix;                 /* keys begin with "c" */
    uint64_t shape[SM_MAX_DIMS]; /* of what one file holds: a chunk, or a shard */
} sm_chunk_files;

typedef struct {
    sm_type type; /* SM_TYPE_NONE if it has none of ours; `stored_as` then says what it has */
    int ndim;
    uint64_t shape[SM_MAX_DIMS];
    sm_layout layout;
    uint64_t chunk[SM_MAX_DIMS]; /* the unit of a fetch: for a shard, its inner chunks */
    uint64_t offset;             /* flat: where the values begin */
    int record_axes;             /* flat: so many leading axes count records, */
    uint64_t record_bytes;       /* which begin this far apart; 0 if there are none */
    bool fortran;                /* flat: the first axis varies fastest */
    bool swapped;                /* the values, or those that a fetch gives, are big-endian */
    bool compressed;
    bool borrowed;       /* its values may be those of an array in another HDF5 file */
    uint64_t text_bytes; /* SM_TEXT: the width of NumPy's "S" strings, or 0 for other text */
    uint64_t work_bytes; /* the most that a fetch holds beside its room, libraries included */
    uint64_t stamp;      /* changes with any file that defines the array or, but for Zarr chunks,
                            holds its values */
    /* What the catalog keeps to spare the reads work, or NULL: the values of a flat array, and for
     * any other what its back end's `recall` takes. */
    const void *kept;
    uint64_t kept_bytes;
    sm_chunk_files files;
    sm_phrase stored_as;
} sm_array_info;

typedef struct {
    const char *dims[SM_MAX_DIMS];   /* NULL where an axis has no name */
    const char *scales[SM_MAX_DIMS]; /* "/axes/time", for a scale that is not beside or above it */
    bool captioned;                  /* it has HDF5's dimension labels */
    bool prefilled; /* what was never written reads as netCDF's default fill value, */
    bool unwritten; /* and some of it surely was not */
    /* Without the formats' own book-keeping. However the format marks missing values, they are
     * here as _FillValue, in the array's type. */
    sm_attrs attrs;
} sm_array_labels;

/* What `slabmill info` shows beyond sm_array_info. It may be slow to find. */
typedef struct {
    bool chunked, sharded;
    uint64_t chunk[SM_MAX_DIMS], shard[SM_MAX_DIMS]; /* as stored */
    sm_phrase compression;                           /* "shuffle, gzip 4", or "none" */
    uint64_t stored_bytes; /* UINT64_MAX if an object store does not tell soon */
} sm_array_storage;

typedef struct {
    const char **items;
    size_t count;
} sm_names;

/* One chunk, asked for and given. */
typedef struct {
    const uint64_t *index; /* of the chunk in its grid */
    const sm_box *needed;  /* inside the chunk and the array */
    void *room;            /* holds one whole chunk */
    const sm_kernels *kernels;
    sm_decoder *decoder; /* with the buffers that all fetches share */

    sm_slab values;      /* covers `needed` at least; in `room`, or in the array's own memory */
    bool absent;         /* never written: `values` repeats the fill value */
    uint64_t read_bytes; /* from storage */
} sm_fetch;

/* A back end's file and array begin with these. */
typedef struct {
    const struct sm_source_ops *ops;
    sm_format format;
} sm_source;

typedef struct {
    sm_source *source;
    const char *warning; /* static text that a back end may set at any time, or NULL */
    sm_stamps stamps;    /* of the files that `stamp` covers, and of links on the way to them */
} sm_array;

typedef struct sm_source_ops {
    void (*close)(sm_source *);

    /* All arrays, in natural order. netCDF dimensions that have no values are not arrays. */
    sm_status (*list)(sm_source *, sm_arena *, sm_names *, sm_error *);

    /* Whether `name` is an array. Quick, and quiet about what else it might be. */
    bool (*has)(sm_source *, const char *name);

    /* The attributes of the file itself. */
    sm_status (*attrs)(sm_source *, sm_arena *, sm_attrs *, sm_error *);

    /* Those of a group below the root, if there is such a group. May be NULL. */
    sm_status (*group_attrs)(sm_source *, const char *name, bool *found, sm_arena *, sm_attrs *,
                             sm_error *);

    /* Fails if a group above the array `name` may change what that means. May be NULL. */
    sm_status (*check_groups)(sm_source *, const char *name, sm_error *);

    /* Spares `open_array` finding again what it gave as `kept`. NULL if it gives nothing. */
    sm_status (*recall)(sm_source *, const sm_array_info *, sm_error *);

    /* Checks all that metadata can show: sizes, codecs, virtual sources. An array whose type or
     * codec cannot be read still opens; `check_readable` tells. */
    sm_status (*open_array)(sm_source *, const char *name, sm_array_info *, sm_array **,
                            sm_error *);
    void (*close_array)(sm_array *);
    sm_status (*check_readable)(sm_array *, sm_error *);
    sm_status (*labels)(sm_array *, sm_arena *, sm_array_labels *, sm_error *);
    sm_status (*storage)(sm_array *, sm_array_storage *, sm_error *);

    /* All strings of an SM_TEXT array in C order, unless they take over `limit_bytes`. */
    sm_status (*read_text)(sm_array *, uint64_t limit_bytes, sm_arena *, const char ***,
                           sm_error *);

    /* For arrays of numbers or characters that are not flat. This, `hint` and `read_text` are NULL
     * in a back end that has no array for them. */
    sm_status (*fetch)(sm_array *, sm_fetch *, sm_error *);

    /* Tells storage that a chunk will be fetched soon. It cannot fail. */
    void (*hint)(sm_array *, const uint64_t *index);
} sm_source_ops;

/* Finds the format from the content. For anything else it says what the file is instead. */
sm_status sm_source_open(const char *path, sm_source **source, sm_error *err);

/* Both accept NULL. Arrays are closed before their source. */
void sm_source_close(sm_source *source);
void sm_array_close(sm_array *array);
