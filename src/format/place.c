#include "format/place.h"

#include <stdalign.h>
#include <string.h>

/* A strided copy takes as long to set up as this many values take one by one. */
enum { SHORT_RUN = 24 };

enum { BATCH = 512 };

/* Values that have been gathered, and where each is to go. */
typedef struct {
    uint64_t count;
    unsigned char *places[BATCH];
    alignas(64) unsigned char stored[BATCH * SM_MAX_ITEM_BYTES];
} batch;

/* A constant size makes each memcpy one move. */
static inline void copy_item(void *to, const void *from, uint64_t bytes)
{
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, bytes);
    }
}

static sm_status scatter(const sm_placing *how, batch *b, sm_type from_type, sm_type to_type,
                         sm_error *err)
{
    alignas(64) unsigned char unpacked[BATCH * SM_MAX_ITEM_BYTES];
    const uint64_t count = b->count, item_bytes = sm_type_bytes(to_type);
    const sm_box box = sm_box_whole(1, &count);
    const sm_slab from = sm_slab_in(b->stored, from_type, &box, box.count),
                  to = sm_slab_in(unpacked, to_type, &box, box.count);
    SM_TRY(sm_unpack(how->kernels, &to, &from, how->swapped, how->unpacking, how->screening, err));
    for (uint64_t i = 0; i < count; i++)
        copy_item(b->places[i], unpacked + i * item_bytes, item_bytes);
    b->count = 0;
    return SM_OK;
}

static sm_status place_one_by_one(const sm_placing *how, const sm_walk *walk, const sm_slab *values,
                                  const sm_slab *picked, sm_error *err)
{
    uint64_t at[SM_MAX_DIMS] = {0}, counts[SM_MAX_DIMS];
    int inner = 0;
    for (int a = 0; a < walk->ndim; a++) {
        counts[a] = walk->axes[a].end - walk->axes[a].begin;
        if (counts[a] > 1) inner = a;
    }
    counts[inner] = 1;
    const sm_walk_axis row = walk->axes[inner];
    const int64_t from_stride = values->strides[inner], to_stride = picked->strides[inner];
    const uint64_t item_bytes = sm_type_bytes(values->type), row_start = values->box.start[inner];
    batch b;
    b.count = 0;
    do {
        const unsigned char *from = values->data;
        unsigned char *to = picked->data;
        for (int a = 0; a < walk->ndim; a++) {
            if (a == inner) continue;
            const sm_walk_entry e = sm_walk_entry_at(&walk->axes[a], walk->axes[a].begin + at[a]);
            from += (int64_t)(e.position - values->box.start[a]) * values->strides[a];
            to += (int64_t)e.place * picked->strides[a];
        }
        for (uint64_t i = row.begin; i < row.end; i++) {
            const sm_walk_entry e = sm_walk_entry_at(&row, i);
            const uint64_t slot = b.count++;
            b.places[slot] = to + (int64_t)e.place * to_stride;
            copy_item(b.stored + slot * item_bytes,
                      from + (int64_t)(e.position - row_start) * from_stride, item_bytes);
            if (slot + 1 == BATCH) SM_TRY(scatter(how, &b, values->type, picked->type, err));
        }
    } while (sm_index_next(walk->ndim, at, counts));
    return b.count ? scatter(how, &b, values->type, picked->type, err) : SM_OK;
}

sm_status sm_place_values(const sm_placing *how, const sm_walk *walk, const sm_slab *values,
                          const sm_slab *picked, sm_error *err)
{
    bool listed = false;
    for (int a = 0; a < walk->ndim; a++) listed |= walk->axes[a].sorted != NULL;
    if (listed && sm_walk_run_volume(walk) < SHORT_RUN)
        return place_one_by_one(how, walk, values, picked, err);
    uint64_t at[SM_MAX_DIMS] = {0};
    for (bool more = true; more;) {
        sm_slab from, to;
        more = sm_walk_run(walk, at, values, picked, &from, &to);
        SM_TRY(
            sm_unpack(how->kernels, &to, &from, how->swapped, how->unpacking, how->screening, err));
    }
    return SM_OK;
}
