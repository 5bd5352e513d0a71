/* Reads a selection of any array to its place in memory, with one strided copy. All local. */
#pragma once

#include "base/pick.h"
#include "format/generated/recipe.h"
#include "format/handles.h"
#include "format/unpack.h"

/* An array to read: in a file, in memory or generated. The last two have a flat layout. */
typedef struct {
    const char *path, *name;
    const void *memory;
    const sm_recipe *recipe;
    sm_array_info info;
    const sm_unpacking *unpacking; /* or NULL */
    bool screened;                 /* unpacking warns of values that may be no numbers */
} sm_origin;

/* A C-ordered array that is yet to be given a place. */
sm_origin sm_origin_flat(sm_type type, int ndim, const uint64_t *shape);

enum { SM_MAX_CACHED_CHUNKS = 256 };

/* Starts zeroed, but for the kernels and the handles' notes. */
typedef struct {
    const sm_kernels *kernels;
    sm_handles handles;
    sm_decoder decoder;
    sm_bytes span, chunks;
    sm_text lists;
    struct sm_cached_chunk *cache;
    uint64_t cache_slots, slot_bytes, clock;
    uint64_t read_bytes, absent_chunks; /* so far */
} sm_reader;

/* Makes room for `slots` decoded chunks of up to `chunk_bytes`. */
sm_status sm_reader_prepare(sm_reader *reader, uint64_t slots, uint64_t chunk_bytes, sm_error *err);

/* Closes the files and frees the buffers; the reader can be prepared again. */
void sm_reader_release(sm_reader *reader);

/* Frees the buffers, and leaves the files open. */
void sm_reader_trim(sm_reader *reader);

/* `to` has the origin's axes, and the picks' counts. */
sm_status sm_reader_read(sm_reader *reader, const sm_origin *origin, const sm_pick *picks,
                         const sm_slab *to, sm_error *err);

/* Reads to->box. */
sm_status sm_reader_read_box(sm_reader *reader, const sm_origin *origin, const sm_slab *to,
                             sm_error *err);

/* Tells storage of the first reads that a selection will take. A read hints the rest. */
void sm_reader_hint(sm_reader *reader, const sm_origin *origin, const sm_pick *picks);
