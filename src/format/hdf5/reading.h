/* The parts of the HDF5 source. Every call is local, and its message names neither the file nor the
 * array: source.c adds both. */
#pragma once

#include "base/file.h"
#include "format/backend.h"
#include "format/hdf5/library.h"

/* netCDF puts this before the name of a variable that is named like a dimension it does not
 * label. */
#define SM_NON_COORDINATE "_nc4_non_coord_"

/* How netCDF begins the NAME of a scale that only stands for a dimension. */
#define SM_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"

/* The memory that the library holds for an open file. */
#define SM_HDF5_FILE_BYTES (640 * SM_KIB)

#define SM_NO_OTHER_OBJECTS \
    "and slabmill follows no reference from one object to another; name that file as the input"

/* How deep virtual datasets may be nested. */
enum { SM_HDF5_DEEPEST = 8 };

/* What has been found out about a dimension scale, for the next array that uses it. */
typedef struct {
    hobj_ref_t address;
    char *name; /* with its groups if it is not where netCDF would put it */
    bool measured;
    uint64_t length;
} sm_hdf5_scale;

typedef struct {
    sm_source base;
    hid_t id;
    uint64_t bytes, stamp;
    sm_blob blob; /* of an object; the library opens a file itself */
    hid_t driver; /* that reads it; the library still uses it while it closes the file */
    bool hinting; /* what the library would read of values is only hinted */
    bool has_attrs;
    bool unclosed; /* a SWMR writer has it open, or died */
    sm_hdf5_scale scales[16];
    size_t scales_seen;
    char path[];
} sm_hdf5_file;

/* How the values of a stored type are read. */
typedef struct {
    sm_type type;
    bool exact;                  /* the stored bytes are values of `type`, and need no conversion */
    bool swapped;                /* and are big-endian */
    bool variable, space_padded; /* text */
    uint64_t item_bytes;         /* as stored */
    const char *described;
    hid_t memory; /* the type to read as; to be closed */
} sm_hdf5_form;

typedef struct sm_hdf5_array {
    sm_array base;
    hid_t id, creation;
    char *name, *link; /* as it was asked for, and as the file has it */
    char *elsewhere;   /* the file that an external link led to, or NULL */
    char *problem;     /* why it cannot be read, or NULL */
    int depth;         /* of virtual datasets above it */
    bool has_attrs;
    sm_hdf5_form form;
    sm_array_info info;
    H5D_layout_t layout;
    uint64_t extent[SM_MAX_DIMS]; /* as stored; netCDF may make the shape longer */
    unsigned char fill[SM_MAX_ITEM_BYTES];

    bool raw;         /* chunks are read as stored, and decoded by `chain` */
    bool plain_edges; /* chunks that cross the extent were not filtered */
    bool hinted;
    sm_chain chain;
    int sources_open; /* about how many files the library holds for a virtual dataset */
    bool unallocated; /* contiguous, and never written */

    /* For a virtual dataset that is read without the library; else empty. */
    sm_text mapped;               /* each mapping's start and count in it */
    struct sm_hdf5_array *source; /* the latest, with a file of its own */
    uint64_t source_key;          /* stands for that; not 0 */
} sm_hdf5_array;

static inline sm_hdf5_file *sm_hdf5_file_of(const sm_hdf5_array *array)
{
    return (sm_hdf5_file *)array->base.source;
}

/* remote.c: has the library read the file's blob. */
bool sm_hdf5_use_blob(hid_t access, sm_hdf5_file *file);

/* types.c */
sm_status sm_hdf5_form_of(hid_t stored, sm_hdf5_form *form, sm_error *err);

/* Copies `count` strings from what the library read, as `form->memory`. */
sm_status sm_hdf5_copy_strings(const sm_hdf5_form *form, const void *read, uint64_t count,
                               sm_arena *arena, const char ***texts, sm_error *err);

/* array.c */

/* Takes over the open dataset `id`. On failure too, `*array` is the caller's to close. */
sm_status sm_hdf5_array_make(sm_hdf5_file *file, hid_t id, const char *name, const char *link,
                             int depth, sm_hdf5_array **array, sm_error *err);
void sm_hdf5_array_close(sm_hdf5_array *array);
sm_status sm_hdf5_array_check(const sm_hdf5_array *array, sm_error *err);
sm_status sm_hdf5_array_storage(const sm_hdf5_array *array, sm_array_storage *storage,
                                sm_error *err);

/* Gives the number of axes, or a negative one. `limits` may be NULL. */
int sm_hdf5_dataset_extent(hid_t dataset, hsize_t *extent, hsize_t *limits);

/* pipeline.c */

/* Sets `raw` and `chain`, or fails if neither slabmill nor the library has some filter. */
sm_status sm_hdf5_pipeline_study(sm_hdf5_array *array, sm_error *err);
sm_phrase sm_hdf5_pipeline_show(hid_t creation);

/* links.c */

/* The external links on the way to an object. Starts zeroed, but for `stamps`. */
typedef struct {
    sm_stamps *stamps; /* gets each file that has one; may be NULL */
    sm_path last_file; /* as the last of them names it; empty if there is none */
} sm_hdf5_trail;

/* Gives whether `name` leads to an object. */
bool sm_hdf5_follow(hid_t file, const char *name, sm_hdf5_trail *trail);

/* Fails if `name` leads through an external link to nothing, and names the last file. */
sm_status sm_hdf5_check_links(hid_t file, const char *name, sm_error *err);

/* outside.c: both check the files that hold the values, and add them to the stamp. */
sm_status sm_hdf5_external_study(sm_hdf5_array *array, sm_error *err);
sm_status sm_hdf5_virtual_study(sm_hdf5_array *array, sm_error *err);

/* Calls `visit` with the names of each source of a virtual dataset, until one fails. A mapping
 * that numbers its sources has as many as `extent` holds. */
typedef sm_status sm_hdf5_source_visit(void *user, size_t mapping, const sm_path *file,
                                       const sm_path *name, sm_error *err);
sm_status sm_hdf5_each_source(hid_t creation, const uint64_t *extent, sm_hdf5_source_visit *visit,
                              void *user, sm_error *err);

/* Where the library finds the source file `name` of a virtual dataset in the file `own`. */
sm_status sm_hdf5_locate_source(const char *own, const char *name, sm_path *path, sm_error *err);

/* Makes the source of a mapping, which does not number its sources, the array's latest. */
sm_status sm_hdf5_open_source(sm_hdf5_array *array, size_t mapping, sm_error *err);
void sm_hdf5_close_source(sm_hdf5_array *array);

/* virtual.c */

/* A box of a source that is a box of the virtual dataset, but for axes of length 1. */
typedef struct {
    sm_box from, to;
    int source_axis[SM_MAX_DIMS]; /* for each axis of `to`, or -1 */
} sm_hdf5_mapping;

/* Gives false unless the mapping is such, and the source's chunks can be read as they are stored.
 */
bool sm_hdf5_mapping_of(const sm_hdf5_array *array, size_t number, const sm_hdf5_array *source,
                        sm_hdf5_mapping *mapping);

/* Whether each chunk of the virtual dataset that it touches is one chunk of the source. */
bool sm_hdf5_mapping_keeps_chunks(const sm_hdf5_mapping *mapping, const sm_array_info *source,
                                  const sm_array_info *virtual);

sm_status sm_hdf5_virtual_fetch(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err);

/* read.c */
sm_status sm_hdf5_fetch(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err);
void sm_hdf5_hint(sm_hdf5_array *array, const uint64_t *index);
sm_status sm_hdf5_read_text(sm_hdf5_array *array, uint64_t limit_bytes, sm_arena *arena,
                            const char ***texts, sm_error *err);

/* attrs.c */
bool sm_hdf5_has_attrs(hid_t object);

/* All but the book-keeping. In netCDF, one value is not a list. */
sm_status sm_hdf5_attrs_read(hid_t object, bool netcdf, sm_arena *arena, sm_attrs *attrs,
                             sm_error *err);

/* An attribute that is not there has SM_TYPE_NONE and no values. */
sm_status sm_hdf5_attr_read(hid_t object, const char *name, sm_arena *arena, sm_attr *attr,
                            sm_error *err);

/* Whether the object has an attribute `name` whose text begins with `prefix`. */
bool sm_hdf5_attr_begins(hid_t object, const char *name, const char *prefix);

/* implied.c */

/* Gives a netCDF variable for which HDF5 has no fill value the one that netCDF means. */
sm_status sm_hdf5_imply_fill(sm_hdf5_array *array, sm_error *err);

/* Adds to labels that have their attributes: the default fill, and an enumeration's members. */
sm_status sm_hdf5_imply_labels(const sm_hdf5_array *array, sm_arena *arena, sm_array_labels *labels,
                               sm_error *err);

/* scales.c */

/* Whether the dataset only stands for a netCDF dimension that has no values. */
bool sm_hdf5_is_bare_dimension(hid_t dataset);

sm_status sm_hdf5_name_axes(sm_hdf5_array *array, sm_arena *arena, sm_array_labels *labels,
                            sm_error *err);

bool sm_hdf5_is_scale(hid_t dataset);

/* netCDF's number for the dimension of a scale, or -1. */
int sm_hdf5_scale_number(hid_t scale);

/* An axis that a scale is attached to, or was: entries of deleted datasets may linger. */
typedef struct {
    hobj_ref_t address;
    int axis;
} sm_hdf5_scale_use;

/* The caller frees `*uses`, after a failure too. */
sm_status sm_hdf5_scale_uses(hid_t scale, sm_hdf5_scale_use **uses, uint64_t *count, sm_error *err);

/* Lengthens the shape on `unlimited` axes to that of their netCDF dimensions. */
sm_status sm_hdf5_lengthen(sm_hdf5_array *array, sm_axes unlimited, sm_error *err);

/* The library's names for walking links have changed. */
#if H5_VERSION_GE(1, 12, 0)
typedef H5L_info2_t sm_hdf5_link;
#define sm_hdf5_link_info H5Lget_info2
#define sm_hdf5_links_visit H5Lvisit2
#define sm_hdf5_links_iterate H5Literate_by_name2
#else
typedef H5L_info_t sm_hdf5_link;
#define sm_hdf5_link_info H5Lget_info
#define sm_hdf5_links_visit H5Lvisit
#define sm_hdf5_links_iterate H5Literate_by_name
#endif
