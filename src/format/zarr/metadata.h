/* What the metadata of a Zarr array says, in one form for both versions. No I/O. All local. */
#pragma once

#include "format/dtype.h"
#include "format/zarr/json.h"

enum { SM_ZARR_MAX_LEVELS = 3 };

/* Stored axis i is axis `axes[i]` of the array; the last stored axis varies fastest. */
typedef struct {
    uint8_t axes[SM_MAX_DIMS];
} sm_zarr_order;

/* One level of sharding. Shapes are on the array's own axes. */
typedef struct {
    uint64_t shape[SM_MAX_DIMS], inner[SM_MAX_DIMS];
    sm_zarr_order order; /* of the index */
    uint64_t entries;
    bool index_at_start, index_swapped;
    sm_chain index_chain;
    sm_chain wrapping; /* codecs applied to the whole shard */
} sm_zarr_level;

typedef struct {
    sm_array_info info; /* its `chunk` is the innermost stored chunk */
    sm_dtype dtype;
    unsigned char fill[SM_MAX_ITEM_BYTES]; /* little-endian; zeros for text */
    bool has_fill;

    int depth;
    sm_zarr_level levels[SM_ZARR_MAX_LEVELS]; /* the outermost first */
    sm_zarr_order order;
    sm_chain chain;

    sm_phrase compression;
    sm_phrase problem; /* why the array can be shown but not read; else empty */
} sm_zarr_meta;

/* From the content of .zarray (version 2) or zarr.json (version 3). */
sm_status sm_zarr_meta_parse(const json_t *document, int version, sm_zarr_meta *meta,
                             sm_error *err);

/* codecs.c: these expect the type and the files' shape, and find the levels, chunk, order and
 * chain. */
sm_status sm_zarr_parse_v2_codecs(const json_t *document, sm_zarr_meta *meta, sm_error *err);
sm_status sm_zarr_parse_v3_codecs(const json_t *document, sm_zarr_meta *meta, sm_error *err);

/* Whether a codec stores strings of varying length. Accepts NULL. */
bool sm_zarr_is_text_codec(const char *name);

/* Version 3 names an extension by a string, or by an object that may configure it. Gives "" for
 * anything else. */
const char *sm_zarr_extension_name(const json_t *extension);

/* Whether `list` holds exactly `ndim` extents. */
bool sm_zarr_parse_extents(const json_t *list, int ndim, uint64_t *extents);

/* fill.c */

/* Reads a number in any spelling that Zarr has for a fill value of `type`. */
bool sm_zarr_parse_value(const json_t *json, sm_type type, void *value);

/* Decodes base64 into at most `room` bytes, and gives their number, or -1. */
int64_t sm_zarr_parse_base64(const char *text, void *bytes, uint64_t room);
