/* Sinks: the files and stores that arrays are written to.
 *
 * An output grows in a *staged* file or store, and is then published. One rank does all that
 * concerns metadata; all ranks write values. Journals and locks are the run's business. */
#pragma once

#include "base/attr.h"
#include "base/checked.h"
#include "base/notes.h"
#include "base/ranges.h"
#include "codec/compressor.h"
#include "comm/comm.h"
#include "format/format.h"
#include "format/sharing.h"
#include "kernel/copy.h"

typedef enum {
    SM_GROWTH_NONE,
    SM_GROWTH_FIRST,     /* the array is made so that it can grow later */
    SM_GROWTH_REWRITTEN, /* the same, in place of an HDF5 dataset that cannot */
    SM_GROWTH_IN_PLACE   /* the stored array gets longer, and keeps its chunks and its encoding */
} sm_growth_kind;

/* How a target adds to an array. The target's shape is that of the part from `offset` on. */
typedef struct {
    sm_growth_kind kind;
    int axis;
    uint64_t stored_length;
    uint64_t offset;  /* where a chunk or a shard begins, if the part is written */
    sm_attrs changes; /* to the stored attributes; one of SM_TYPE_NONE is removed */

    /* What the stored encoding has beside its compressor. */
    bool key_prefix, zlib, utf32; /* in Zarr */
    uint64_t text_bytes;          /* the same: the fixed width of strings, or 0 */
    char key_separator;
    bool shuffled, by_library; /* in HDF5: a shuffle comes first; only HDF5 can encode it */
} sm_growth;

/* An array to be written. */
typedef struct {
    const char *name; /* "" for a Zarr array at the root */
    sm_type type;
    int ndim;
    uint64_t shape[SM_MAX_DIMS], chunk[SM_MAX_DIMS];
    uint64_t shard[SM_MAX_DIMS]; /* the same as `chunk` unless sharded */
    bool contiguous, sharded;
    bool uploaded; /* its chunks go to an object store as they are made */
    sm_compressor compressor;

    const char *dims[SM_MAX_DIMS]; /* all named, by the input or by us */
    bool named;                    /* some names are the input's */
    bool captioned;                /* in plain HDF5 they are also written as dimension labels */
    sm_attrs attrs;
    const char **texts;  /* the values of an SM_TEXT array, which are written as it is defined */
    uint64_t text_bytes; /* their fixed width, or 0 */
    sm_growth growth;
    sm_attrs group_attrs; /* of a level of an OME-Zarr image: what makes its group that */
} sm_target;

/* Where the target begins in its array, and how long that is once it is written. */
static inline uint64_t sm_target_offset(const sm_target *target, int axis)
{
    return axis == target->growth.axis ? target->growth.offset : 0;
}

static inline uint64_t sm_target_extent(const sm_target *target, int axis)
{
    return sm_target_offset(target, axis) + target->shape[axis];
}

static inline bool sm_target_grows_along(const sm_target *target, int axis)
{
    return target->growth.kind && axis == target->growth.axis;
}

/* Whether it is the coordinate of its first axis. */
static inline bool sm_target_is_axis(const sm_target *target)
{
    return target->ndim > 0 && sm_same_text(target->dims[0], sm_last_part(target->name));
}

static inline uint64_t sm_target_chunk_bytes(const sm_target *target)
{
    return sm_mul(sm_product(target->ndim, target->chunk), sm_type_bytes(target->type));
}

/* Its _FillValue if that is one value of its own type, or NULL. */
static inline const sm_attr *sm_target_fill(const sm_target *target)
{
    const sm_attr *fill = sm_attrs_find(&target->attrs, "_FillValue");
    return fill && fill->type == target->type && fill->count == 1 ? fill : NULL;
}

/* What lets the run undo `define` in one file, and the writing of compressed arrays after it. */
typedef struct {
    /* Is told of bytes of the staged file before they are overwritten. May be NULL. */
    sm_status (*keep)(void *user, const sm_range *ranges, size_t count, sm_error *);
    void *user;

    /* Gets all bytes that writing the arrays can change, but for plain values and the file's end.
     */
    sm_ranges touched;
    bool unbounded; /* they are not known */
} sm_guard;

/* What `define` in one file has learned of netCDF's numbers for dimensions, and need not search the
 * file for again. Starts zeroed. */
typedef struct {
    bool known, numbered;
    int highest;
} sm_numbering;

typedef struct {
    sm_format format;
    const char *path;   /* where the output will be */
    const char *staged; /* where it grows */
    sm_notes *notes;
    const volatile sig_atomic_t *stop; /* ends a long `begin` or `define`; may be NULL */
    sm_guard *guard;                   /* for `define` in one file */
    sm_numbering *numbering;           /* the same */
    bool announced_later; /* to a store that it lies in, so `publish` need not do that */
} sm_output;

typedef enum { SM_PLACE_FREE, SM_PLACE_ARRAY, SM_PLACE_BLOCKED } sm_place;

/* An array to publish. `inode` tells it from the one that it replaces. A name that is staged
 * as a group is that of an OME-Zarr image, whose description goes to a group that exists. */
typedef struct {
    const char *name;
    uint64_t inode;
    bool replace; /* any array of that name */
    bool shared;  /* a coordinate, of which an equal one may be there already */
} sm_staged_array;

typedef struct {
    const sm_comm *comm;
    const sm_abort_handler *on_abort;
    const sm_kernels *kernels;
    const sm_output *output;
    const sm_target *target;
    int threads;
    struct sm_sink *beside; /* another array of the output that stays open meanwhile, or NULL */
    bool growing;           /* this array, or one that is open with it, grows in place */
} sm_sink_spec;

/* A back end's open array begins with this. */
typedef struct sm_sink {
    sm_sink_spec spec;
    sm_write_mode mode; /* unless it is independent, writing is in rounds */
    uint64_t written_bytes;
    uint64_t digest; /* the sum over the files finished since the caller zeroed it */
} sm_sink;

typedef sm_status sm_member_visit(void *user, const char *name, sm_error *);

typedef struct {
    /* The output is one file, which all ranks open together. It is damaged if a run is killed
     * while its metadata changes: in `define`, or with a compressed array open. */
    bool one_file;

    bool contiguous;           /* an array can do without chunks, and no chunk is larger than it */
    uint64_t most_write_bytes; /* of one call, and so of a chunk */
    const char *limited_by;    /* what sets that limit, for messages */

    /* Pure. How ranks write this array where the file system allows any way. */
    sm_write_mode (*mode)(const sm_target *, bool several_hosts);

    /* Pure. The memory that writing tiles of this shape takes, the libraries' included. */
    uint64_t (*work_bytes)(const sm_target *, const uint64_t *tile, int threads);

    /* Local. What `name` is in the existing output at `path`. It is blocked by a group, by any
     * other thing of that name, or by an array above it. */
    sm_status (*probe)(const char *path, sm_format, const char *name, sm_place *, sm_error *);

    /* Local. Visits the last part of each name in a group of an existing output, of arrays or not.
     * `group` is "" or ends in a slash, and need not exist. */
    sm_status (*list)(const char *path, const char *group, sm_member_visit *, void *user,
                      sm_error *);

    /* Local. Appends a uint64_t that is the same for an array by whatever path and link, and then
     * those of the arrays that hold its values. Appends nothing if there is no such array. */
    void (*identify)(const char *path, const char *name, sm_text *identities);

    /* Local. Gives a target the chunks, shards and encoding of the array of its name at `path`,
     * which it is to lengthen by its shape. Sets the kind of its growth to what that allows. */
    sm_status (*adopt)(const char *path, sm_format, sm_target *, sm_error *);

    /* Local. Starts the staged output; `attrs` are for one that does not exist yet. */
    sm_status (*begin)(const sm_output *, const sm_attrs *attrs, sm_error *);

    /* Local; for one file. Takes up a staged output that an earlier run left undamaged. */
    sm_status (*resume)(const sm_output *, sm_error *);

    /* Local. Adds arrays of one group, coordinates first, in place of any namesakes. One that
     * grows in place is lengthened instead. */
    sm_status (*define)(const sm_output *, const sm_target *const *, size_t count, sm_error *);

    /* Collective. Close takes the status so far, which all ranks share, and gives the last. */
    sm_status (*open)(const sm_sink_spec *, sm_sink **, sm_error *);
    sm_status (*close)(sm_sink *, sm_status, sm_error *);

    /* Collective in rounds, where an idle rank passes NULL; otherwise local. `values` is whole
     * chunks (but at the array's edges) in the corner of a C-ordered buffer of whole chunks, the
     * rest of which may be written to. A shard's chunks come one after another. */
    sm_status (*write)(sm_sink *, const sm_slab *values, sm_error *);

    /* Local; not for one file. The digest of the files that hold `box`, as they are now. */
    uint64_t (*digest)(sm_sink *, const sm_box *box);

    /* Local. The last changes to the staged output, so that publishing only has to move it. */
    sm_status (*seal)(const sm_output *, sm_error *);

    /* Local. Puts on the disk what this host has written of the staged output. */
    sm_status (*sync)(const sm_output *, sm_error *);

    /* Local. Moves the arrays into place, in order. Can be repeated after a kill. Gives
     * SM_INVALID if something is in the way. */
    sm_status (*publish)(const sm_output *, const sm_staged_array *, size_t count, sm_error *);
} sm_sink_ops;

/* Local. Appends the path, with its NUL, of each file that holds values of a borrowed array. */
sm_status sm_hdf5_list_lenders(const char *path, const char *name, sm_text *files, sm_error *err);

/* Local. Whether anything is at an output's path; at an address, whether a Zarr store is. */
bool sm_output_exists(const char *path);

extern const sm_sink_ops sm_hdf5_sink, sm_zarr_sink;

static inline const sm_sink_ops *sm_sink_for(sm_format format)
{
    return sm_format_is_zarr(format) ? &sm_zarr_sink : &sm_hdf5_sink;
}
