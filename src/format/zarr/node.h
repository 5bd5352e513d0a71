/* The folder of a Zarr array or group, as the source and the sink both see it. Every call is
 * local. */
#pragma once

#include "base/box.h"
#include "format/format.h"
#include "format/zarr/json.h"
#include "storage/storage.h"

typedef enum { SM_ZARR_NONE, SM_ZARR_ARRAY, SM_ZARR_GROUP } sm_zarr_node_kind;

/* The path of `name` in a folder; the folder's own for "". */
sm_status sm_zarr_join(sm_path *path, const char *folder, const char *name, sm_error *err);

/* What the folder is in that version of Zarr. */
sm_zarr_node_kind sm_zarr_node(const char *folder, sm_format format);

/* Whether it is a version 3 group with consolidated metadata. */
bool sm_zarr_node_is_consolidated(const char *folder);

/* Whether netCDF-C keeps its own record of a version 2 array or group, and reads it by that. */
bool sm_nczarr_has_record(const char *folder);

/* What the content of a zarr.json says it is. Accepts NULL. */
sm_zarr_node_kind sm_zarr_node_described(const json_t *document);

bool sm_zarr_node_has(const char *folder, const char *file);

/* Whether an address has the metadata of a node. A refusal to tell counts as no. */
bool sm_zarr_address_is_node(const char *address);

/* Like sm_folder_each, for the entries of a group that could be nodes. In an object store their
 * metadata is sent for ahead; `format` may be SM_FORMAT_NONE. */
sm_status sm_zarr_each_child(const char *group, sm_format format, sm_folder_visit *visit,
                             void *user, sm_error *err);

/* The caller owns `*document`, which is NULL if there is no such file. */
sm_status sm_zarr_node_load(const char *folder, const char *file, json_t **document, sm_error *err);

/* Both load a node's own metadata: its "consolidated_metadata" is null, however large it was. */
sm_status sm_zarr_document_load(const char *path, json_t **document, sm_error *err);
sm_status sm_zarr_node_load_own(const char *folder, const char *file, json_t **document,
                                sm_error *err);

/* The first member of a version 3 document that is not among the `known` and has to be
 * understood, or NULL. */
const char *sm_zarr_unknown_member(const json_t *document, const char *const *known, size_t count);

/* Fails if the folder is a version 3 group with such a member. */
sm_status sm_zarr_group_check(const char *folder, sm_error *err);

typedef struct {
    char text[21 * SM_MAX_DIMS + 2];
} sm_zarr_key;

/* The file of a chunk or shard in its array's folder: "c/1/2" with the prefix, "1.2" without. */
sm_zarr_key sm_zarr_key_of(bool prefix, char separator, int ndim, const uint64_t *index);

/* Reads a key of any style. */
bool sm_zarr_key_parse(const char *key, int ndim, uint64_t *index);
