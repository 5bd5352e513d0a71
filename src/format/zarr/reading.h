/* The parts of the Zarr source. Every call is local. */
#pragma once

#include "base/file.h"
#include "format/backend.h"
#include "format/zarr/node.h"
#include "format/zarr/shard.h"

enum { SM_ZARR_KEPT_INDEXES = 4 };

typedef struct {
    bool valid;
    uint64_t shard; /* its number in the array */
    sm_shard_entry *entries;
} sm_zarr_index;

typedef struct {
    sm_array base;
    int version;
    json_t *document;
    sm_zarr_meta meta;
    sm_array_info info;                    /* as it is read: large chunks are cut up */
    unsigned char fill[SM_MAX_ITEM_BYTES]; /* in the array's byte order */
    uint64_t serial;                       /* unique in the process; not 0 */

    bool counted; /* a chunk has been found, or the census taken */
    sm_folder folder;

    /* The file in use, which may be absent. Only a shard's stays open between calls. */
    sm_blob file;
    uint64_t file_number;
    sm_zarr_index indexes[SM_ZARR_MAX_LEVELS][SM_ZARR_KEPT_INDEXES];
    uint64_t indexes_read[SM_ZARR_MAX_LEVELS];

    char path[]; /* of its folder */
} sm_zarr_array;

/* Where a stored chunk or shard lies: in the array's file in use, or in memory. */
typedef struct {
    bool absent;
    const unsigned char *memory;
    uint64_t offset, bytes;
} sm_zarr_place;

/* One visit to the stored chunk at `index`. */
typedef struct {
    sm_zarr_array *array;
    sm_decoder *decoder;
    const uint64_t *index;
    sm_zarr_place place;
    uint64_t read_bytes;
} sm_zarr_visit;

/* Of the innermost stored chunk, decoded. */
static inline uint64_t sm_zarr_chunk_bytes(const sm_zarr_meta *meta)
{
    return meta->dtype.item_bytes * sm_product(meta->info.ndim, meta->info.chunk);
}

/* locate.c */

/* Sets the visit's place. Whatever it gives, sm_zarr_leave follows. */
sm_status sm_zarr_locate(sm_zarr_visit *visit, sm_error *err);

/* Gives `status`, with the chunk's file named if it is a failure. */
sm_status sm_zarr_leave(sm_zarr_visit *visit, sm_status status, sm_error *err);

/* Reads bytes of the place as they are. */
sm_status sm_zarr_read(sm_zarr_visit *visit, void *out, uint64_t bytes, uint64_t offset,
                       sm_error *err);

/* Gives the bytes of the place, ready for `chain` to decode into the `bytes` at `out`. */
sm_status sm_zarr_load(sm_zarr_visit *visit, const sm_chain *chain, void *out, uint64_t bytes,
                       const void **stored, sm_error *err);

/* Loads and decodes the place, which must fill `out`. */
sm_status sm_zarr_decode(sm_zarr_visit *visit, const sm_chain *chain, void *out, uint64_t bytes,
                         sm_error *err);

/* The most that locating a chunk holds. */
uint64_t sm_zarr_locate_bytes(const sm_zarr_meta *meta);

/* Of a stored chunk; of a part of it, which is stored as it is, unless `bytes` is 0. */
void sm_zarr_hint_stored(sm_zarr_array *array, const uint64_t *index, uint64_t bytes,
                         uint64_t offset);

/* Releases the folder, the file and the indexes. */
void sm_zarr_release(sm_zarr_array *array);

/* census.c: for an array that lacks a chunk. Warns if it has none, and fails if its chunks lie
 * under other keys than its metadata says. It looks no further than the first chunk. */
sm_status sm_zarr_take_census(sm_zarr_array *array, sm_error *err);

/* nczarr.c */

/* netCDF-C's list of the paths of an array's dimensions, or NULL. */
const json_t *sm_nczarr_dimensions(const json_t *document, const json_t *attributes);

/* netCDF-C stores a scalar with the shape [1]. Takes that axis out of `meta`. */
void sm_nczarr_restore_scalar(sm_zarr_array *array);

/* fetch.c */

/* Derives `info` and `fill` from `meta`. */
void sm_zarr_prepare(sm_zarr_array *array);

/* A slab over a buffer that holds `box` in the stored order of axes. */
sm_slab sm_zarr_slab(const sm_zarr_meta *meta, void *data, const sm_box *box, uint64_t item_bytes);

sm_status sm_zarr_fetch(sm_zarr_array *array, sm_fetch *fetch, sm_error *err);
void sm_zarr_hint(sm_zarr_array *array, const uint64_t *index);

/* text.c */
sm_status sm_zarr_read_text(sm_zarr_array *array, uint64_t limit_bytes, sm_arena *arena,
                            const char ***texts, sm_error *err);

/* labels.c */

/* The attributes of the group in `folder`. An array has none to give as a group. */
sm_status sm_zarr_group_attrs(const char *folder, int version, sm_arena *arena, sm_attrs *attrs,
                              sm_error *err);
sm_status sm_zarr_labels(const sm_zarr_array *array, sm_arena *arena, sm_array_labels *labels,
                         sm_error *err);
