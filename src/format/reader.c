#include "format/reader.h"

#include "base/checked.h"
#include "format/generated/generate.h"
#include "format/place.h"
#include "format/spans.h"
#include "format/walk.h"

#include <stdlib.h>
#include <string.h>

/* How far hints run ahead of reads. An object store keeps its own bound on their bytes. */
#define HINT_BYTES (8 * SM_MIB)
enum { REMOTE_HINTED_SPANS = 4096, REMOTE_HINTED_CHUNKS = 512 };

struct sm_cached_chunk {
    uint64_t key, last_use; /* both 0 if the slot is free */
    sm_slab values;
};

/* One selection on its way. A Fortran-ordered array has had its axes reversed. */
typedef struct {
    sm_reader *reader;
    const sm_origin *origin;
    int ndim;
    sm_flat flat;
    const sm_blob *blob; /* of a flat array in a file, */
    sm_open_array *open; /* or else the open array */
    uint64_t key;        /* stands for the origin in the cache */
    uint64_t lead;       /* in chunks */
    bool remote;
    sm_walk walk;
} request;

sm_origin sm_origin_flat(sm_type type, int ndim, const uint64_t *shape)
{
    sm_origin origin = {.info = {.type = type, .ndim = ndim, .layout = SM_LAYOUT_FLAT}};
    for (int a = 0; a < ndim; a++) origin.info.shape[a] = shape[a];
    return origin;
}

sm_status sm_reader_prepare(sm_reader *reader, uint64_t slots, uint64_t chunk_bytes, sm_error *err)
{
    free(reader->cache);
    reader->cache_slots = reader->slot_bytes = 0;
    reader->cache = calloc(slots, sizeof *reader->cache);
    if (!reader->cache) return sm_fail_memory(err);
    SM_TRY(sm_bytes_reserve(&reader->chunks, sm_mul(slots, sm_round_up(chunk_bytes, 64)), err));
    reader->cache_slots = slots;
    reader->slot_bytes = sm_round_up(chunk_bytes, 64);
    return SM_OK;
}

void sm_reader_release(sm_reader *reader)
{
    sm_handles_close(&reader->handles);
    sm_storage_drop_hints();
    sm_reader_trim(reader);
}

void sm_reader_trim(sm_reader *reader)
{
    sm_decoder_free(&reader->decoder);
    sm_bytes_free(&reader->span);
    sm_bytes_free(&reader->chunks);
    sm_text_free(&reader->lists);
    free(reader->cache);
    reader->cache = NULL;
    reader->cache_slots = reader->slot_bytes = 0;
}

static bool is_reversed(const sm_origin *origin)
{
    return origin->info.layout == SM_LAYOUT_FLAT && origin->info.fortran;
}

static sm_status begin_flat(request *r, const sm_pick *picks, sm_error *err)
{
    const sm_origin *origin = r->origin;
    if (origin->path) SM_TRY(sm_handles_blob(&r->reader->handles, origin->path, &r->blob, err));
    SM_TRY(sm_bytes_reserve(&r->reader->span, SM_SPAN_BYTES, err));
    sm_flat_of(&origin->info, &r->flat);
    const sm_spans spans = sm_spans_of(&r->flat, picks);
    r->lead = r->remote ? REMOTE_HINTED_SPANS : origin->path ? HINT_BYTES / SM_SPAN_BYTES : 0;
    return sm_walk_begin(&r->walk, r->ndim, picks, origin->memory ? r->flat.shape : spans.grain,
                         &r->reader->lists, err);
}

static sm_status begin_chunked(request *r, const sm_pick *picks, sm_error *err)
{
    const sm_origin *origin = r->origin;
    if (origin->info.kept) {
        sm_source *source;
        SM_TRY(sm_handles_source(&r->reader->handles, origin->path, &source, err));
        if (source->ops->recall) SM_TRY(source->ops->recall(source, &origin->info, err));
    }
    SM_TRY(sm_handles_array(&r->reader->handles, origin->path, origin->name, &r->open, err));
    const sm_array_info *now = &r->open->info, *then = &origin->info;
    const size_t extents = (size_t)r->ndim * sizeof(uint64_t);
    if (now->type != then->type || now->ndim != then->ndim || now->layout != then->layout ||
        now->swapped != then->swapped || memcmp(now->shape, then->shape, extents) != 0 ||
        memcmp(now->chunk, then->chunk, extents) != 0)
        return sm_fail(err, SM_FAILED, "%s changed while the job was running", origin->path);

    const uint64_t chunk_bytes = sm_product(r->ndim, now->chunk) * sm_type_bytes(now->type);
    if (chunk_bytes > r->reader->slot_bytes)
        SM_TRY(sm_reader_prepare(r->reader, 1, chunk_bytes, err));
    r->key = sm_hash_text(sm_hash_text(0, origin->path), origin->name);
    r->lead = r->remote ? REMOTE_HINTED_CHUNKS : sm_min(32, sm_ceil_div(HINT_BYTES, chunk_bytes));
    return sm_walk_begin(&r->walk, r->ndim, picks, now->chunk, &r->reader->lists, err);
}

static sm_status begin(request *r, sm_reader *reader, const sm_origin *origin, const sm_pick *picks,
                       sm_error *err)
{
    sm_pick ordered[SM_MAX_DIMS];
    r->reader = reader;
    r->origin = origin;
    r->ndim = origin->info.ndim;
    r->open = NULL;
    r->remote = origin->path && sm_is_address(origin->path);
    for (int a = 0; a < r->ndim; a++) ordered[a] = picks[is_reversed(origin) ? r->ndim - 1 - a : a];
    return (origin->info.layout == SM_LAYOUT_FLAT ? begin_flat : begin_chunked)(r, ordered, err);
}

/* The bytes of a flat array from the first value of `box` to its last. */
static void span_of(const request *r, const sm_box *box, uint64_t *start, uint64_t *bytes)
{
    *start = r->origin->info.offset;
    *bytes = r->flat.item_bytes;
    for (int a = 0; a < r->ndim; a++) {
        *start += box->start[a] * r->flat.strides[a];
        *bytes += (box->count[a] - 1) * r->flat.strides[a];
    }
}

static uint64_t key_of(const request *r, const sm_walk *walk)
{
    return sm_hash(r->key, walk->index, (size_t)r->ndim * sizeof(uint64_t)) | 1;
}

/* The slot that holds `key`, or else the one that was used longest ago. */
static struct sm_cached_chunk *find_slot(const sm_reader *reader, uint64_t key)
{
    struct sm_cached_chunk *oldest = reader->cache;
    for (struct sm_cached_chunk *slot = oldest; slot < reader->cache + reader->cache_slots;
         slot++) {
        if (slot->key == key) return slot;
        if (slot->last_use < oldest->last_use) oldest = slot;
    }
    return oldest;
}

static void hint_chunk(const request *r, const sm_walk *walk)
{
    if (r->open) {
        if (r->remote && find_slot(r->reader, key_of(r, walk))->key == key_of(r, walk)) return;
        r->open->array->source->ops->hint(r->open->array, walk->index);
        return;
    }
    uint64_t start, bytes;
    span_of(r, &walk->needed, &start, &bytes);
    sm_blob_hint(r->blob, bytes, start);
}

void sm_reader_hint(sm_reader *reader, const sm_origin *origin, const sm_pick *picks)
{
    request r;
    sm_error ignored; /* the read will meet it again */
    if (!origin->path || begin(&r, reader, origin, picks, &ignored) != SM_OK) return;
    uint64_t hinted = 0;
    do hint_chunk(&r, &r.walk);
    while (++hinted < r.lead && sm_walk_next(&r.walk));
}

/* Where values that are stored densely as `box` can go without a copy, or NULL. */
static void *direct_place(const request *r, const sm_box *box, const sm_slab *picked)
{
    const sm_origin *origin = r->origin;
    if (origin->info.swapped || picked->type != origin->info.type ||
        (origin->unpacking && !sm_unpacking_is_idle(origin->unpacking)))
        return NULL;
    unsigned char *place = picked->data;
    uint64_t stride = sm_type_bytes(picked->type);
    for (int a = r->ndim - 1; a >= 0; stride *= box->count[a--]) {
        const sm_walk_axis *axis = &r->walk.axes[a];
        if (axis->sorted || axis->reversed || axis->end - axis->begin != box->count[a]) return NULL;
        if (box->count[a] > 1 && picked->strides[a] != (int64_t)stride) return NULL;
        place += (int64_t)axis->begin * picked->strides[a];
    }
    return place;
}

static sm_status place_values(const request *r, const sm_slab *values, const sm_slab *picked,
                              sm_error *err)
{
    const sm_screening screening = {r->origin->screened ? r->reader->handles.notes : NULL,
                                    r->origin->name};
    const sm_placing how = {r->reader->kernels, r->origin->info.swapped, r->origin->unpacking,
                            screening};
    const sm_status rc = sm_place_values(&how, &r->walk, values, picked, err);
    if (rc != SM_OK) sm_error_prefix(err, "%s", r->origin->path);
    return rc;
}

static sm_status read_span(const request *r, const sm_slab *picked, sm_error *err)
{
    const sm_origin *origin = r->origin;
    const sm_box *box = &r->walk.needed;
    const uint64_t item_bytes = r->flat.item_bytes;
    uint64_t start, bytes;
    span_of(r, box, &start, &bytes);

    const bool dense = bytes == sm_box_volume(box) * item_bytes;
    void *direct = !origin->memory && dense ? direct_place(r, box, picked) : NULL;
    void *room = direct ? direct : r->reader->span.data;
    if (origin->memory) {
        room = (char *)origin->memory + start;
    } else if (origin->recipe) {
        SM_TRY(sm_generate(r->reader->kernels, origin->recipe, start / item_bytes,
                           bytes / item_bytes, room, err));
    } else {
        SM_TRY(sm_blob_read(r->blob, room, bytes, start, err));
        r->reader->read_bytes += bytes;
    }
    if (direct) return SM_OK;
    sm_slab values = {.box = *box, .type = origin->info.type, .data = room};
    for (int a = 0; a < r->ndim; a++) values.strides[a] = (int64_t)r->flat.strides[a];
    return place_values(r, &values, picked, err);
}

static sm_status fetch_chunk(const request *r, const sm_box *needed, void *room, sm_fetch *fetch,
                             sm_error *err)
{
    sm_reader *reader = r->reader;
    *fetch = (sm_fetch){.index = r->walk.index,
                        .needed = needed,
                        .room = room,
                        .kernels = reader->kernels,
                        .decoder = &reader->decoder};
    SM_TRY(r->open->array->source->ops->fetch(r->open->array, fetch, err));
    reader->read_bytes += fetch->read_bytes;
    reader->absent_chunks += fetch->absent;
    return SM_OK;
}

static sm_status read_chunk(const request *r, const sm_slab *picked, sm_error *err)
{
    sm_reader *reader = r->reader;
    const sm_array_info *info = &r->origin->info;
    const uint64_t key = key_of(r, &r->walk);
    struct sm_cached_chunk *slot = find_slot(reader, key);
    if (slot->key == key) {
        slot->last_use = ++reader->clock;
        return place_values(r, &slot->values, picked, err);
    }

    sm_box whole = sm_box_whole(r->ndim, info->chunk), inside = whole;
    for (int a = 0; a < r->ndim; a++) {
        inside.start[a] = r->walk.index[a] * info->chunk[a];
        inside.count[a] = sm_min(info->chunk[a], info->shape[a] - inside.start[a]);
    }
    const sm_box *needed = info->layout == SM_LAYOUT_PARTIAL ? &r->walk.needed : &inside;
    unsigned char *room =
        reader->chunks.data + (uint64_t)(slot - reader->cache) * reader->slot_bytes;
    void *direct = r->open->in_order ? direct_place(r, &whole, picked) : NULL;
    if (!direct) slot->key = slot->last_use = 0;

    sm_fetch fetch;
    SM_TRY(fetch_chunk(r, needed, direct ? direct : room, &fetch, err));
    if (direct && !fetch.absent) return SM_OK;
    r->open->in_order = info->layout == SM_LAYOUT_CHUNKED && fetch.values.data == room &&
                        sm_box_volume(&inside) == sm_box_volume(&whole) &&
                        sm_slab_lies_as(&fetch.values, info->chunk);

    /* A chunk that was used up leaves its slot free, and warm, for the next. */
    if (info->layout == SM_LAYOUT_CHUNKED && !fetch.absent &&
        sm_box_volume(&r->walk.needed) < sm_box_volume(&inside))
        *slot = (struct sm_cached_chunk){key, ++reader->clock, fetch.values};
    return place_values(r, &fetch.values, picked, err);
}

sm_status sm_reader_read(sm_reader *reader, const sm_origin *origin, const sm_pick *picks,
                         const sm_slab *to, sm_error *err)
{
    request r;
    SM_TRY(begin(&r, reader, origin, picks, err));
    sm_slab picked = *to;
    for (int a = 0; a < r.ndim && is_reversed(origin); a++)
        picked.strides[a] = to->strides[r.ndim - 1 - a];

    sm_walk ahead = r.walk;
    bool more_ahead = r.lead > 0;
    for (uint64_t i = 0; i < r.lead && more_ahead; i++) {
        if (r.remote) hint_chunk(&r, &ahead); /* in case nobody has */
        more_ahead = sm_walk_next(&ahead);
    }
    do {
        if (more_ahead) hint_chunk(&r, &ahead);
        more_ahead = more_ahead && sm_walk_next(&ahead);
        SM_TRY((r.open ? read_chunk : read_span)(&r, &picked, err));
    } while (sm_walk_next(&r.walk));
    return SM_OK;
}

sm_status sm_reader_read_box(sm_reader *reader, const sm_origin *origin, const sm_slab *to,
                             sm_error *err)
{
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < origin->info.ndim; a++)
        picks[a] = sm_pick_range(to->box.start[a], to->box.count[a]);
    return sm_reader_read(reader, origin, picks, to, err);
}
