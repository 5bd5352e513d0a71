/* The parts of the Zarr sink that deal with a store's metadata; format/sink.h describes them.
 * Every call is local. */
#pragma once

#include "base/file.h"
#include "format/sink.h"
#include "format/zarr/node.h"

sm_status sm_zarr_begin(const sm_output *output, const sm_attrs *attrs, sm_error *err);
sm_status sm_zarr_define(const sm_output *output, const sm_target *const *targets, size_t count,
                         sm_error *err);
sm_status sm_zarr_probe(const char *path, sm_format format, const char *name, sm_place *place,
                        sm_error *err);
sm_status sm_zarr_list(const char *path, const char *group, sm_member_visit *visit, void *user,
                       sm_error *err);
void sm_zarr_identify(const char *path, const char *name, sm_text *identities);
sm_status sm_zarr_seal(const sm_output *output, sm_error *err);
sm_status sm_zarr_publish(const sm_output *output, const sm_staged_array *arrays, size_t count,
                          sm_error *err);

/* The file of a node's own metadata, which for a version 2 array is not that of its attributes. */
static inline const char *sm_zarr_array_file(sm_format format)
{
    return format == SM_FORMAT_ZARR3 ? "zarr.json" : ".zarray";
}

/* A new object of all but _FillValue, which each version has its own place for; or NULL. */
json_t *sm_zarr_attrs_json(const sm_attrs *attrs);

sm_status sm_zarr_write_texts(const sm_output *output, const sm_target *target, sm_error *err);

/* image.c: describes an OME-Zarr image in a staged group, and from that in one that exists. */
sm_status sm_zarr_define_image(const char *group, sm_format format, const sm_attrs *attrs,
                               sm_error *err);
sm_status sm_zarr_publish_image(const sm_output *output, const char *name, sm_error *err);

/* grow.c. A stored array grows by a staged one that has its next metadata and its last files. */
sm_status sm_zarr_adopt(const char *path, sm_format format, sm_target *target, sm_error *err);
sm_status sm_zarr_define_growth(const sm_output *output, const sm_target *target, sm_error *err);
bool sm_zarr_is_growth(const sm_output *output, const char *name);

/* The steps of publishing it, each of which can be repeated. The check gives SM_INVALID if the
 * stored array has changed. Readers see nothing new before the last. */
sm_status sm_zarr_check_growth(const sm_output *output, const char *name, sm_error *err);
sm_status sm_zarr_move_chunks(const sm_output *output, const char *name, sm_error *err);
sm_status sm_zarr_move_metadata(const sm_output *output, const char *name, sm_error *err);

/* What the metadata gives as the array's fill value, or NULL where that is zero or none. */
static inline const sm_attr *sm_zarr_fill_of(const sm_target *target)
{
    return target->type <= SM_FLOAT64 ? sm_target_fill(target) : NULL;
}

/* The file of a chunk, or of a shard: in its array's folder, and in the staged store. */
sm_zarr_key sm_zarr_chunk_key(sm_format format, const sm_target *target, const uint64_t *index);
sm_status sm_zarr_chunk_path(const sm_output *output, const sm_target *target,
                             const uint64_t *index, sm_path *path, sm_error *err);

/* Gives a staged group consolidated metadata, from the nodes below it. */
sm_status sm_zarr_consolidate(const char *group, sm_format format, sm_error *err);

/* Puts the file `spare` in the place of a group's document, in one step. */
sm_status sm_zarr_replace_document(const char *path, const char *spare, sm_error *err);

/* Rewrites what a folder has of it, in either version or both, by way of the file `spare`. */
sm_status sm_zarr_reconsolidate(const char *group, const char *spare, sm_error *err);
