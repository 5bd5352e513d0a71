#include "plan/pass.h"

#include "base/checked.h"
#include "stats/gram.h"
#include "stats/pairs.h"

sm_axes sm_pass_cell_span(const sm_pass *pass)
{
    sm_axes span = 0;
    for (size_t i = 0; i < pass->op_count; i++)
        if (pass->operands[i].local) span |= pass->ops[i].axes;
    for (size_t i = 0; i < pass->reduction_count; i++) {
        const sm_reduction *r = &pass->reductions[i];
        if (r->kind != SM_REDUCE_MOMENTS) span |= ~r->gather.axes;
        if (r->scope == SM_SCOPE_DIRECT) span |= r->gather.axes;
    }
    return span & sm_axes_all(pass->box.ndim);
}

sm_axes sm_pass_unit_span(const sm_pass *pass)
{
    sm_axes span = 0;
    for (size_t i = 0; i < pass->reduction_count; i++)
        if (pass->reductions[i].scope == SM_SCOPE_OWNED) span |= pass->reductions[i].gather.axes;
    return span;
}

sm_type sm_pass_drained_type(const sm_pass *pass)
{
    if (pass->drain == SM_DRAIN_OUTPUT) return pass->target.type;
    return pass->drain == SM_DRAIN_PANELS ? SM_FLOAT64 : pass->type;
}

bool sm_pass_writes_scratch(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->reduction_count; i++)
        if (pass->reductions[i].scope != SM_SCOPE_SHARED) return true;
    return pass->drain == SM_DRAIN_STAGE || pass->drain == SM_DRAIN_PANELS;
}

bool sm_pass_endangers_file(const sm_pass *pass)
{
    return pass->member && sm_sink_for(pass->format)->one_file &&
           pass->target.compressor.kind != SM_COMPRESS_NONE;
}

void sm_pass_staged_shape(const sm_pass *filling, uint64_t *shape)
{
    for (int a = 0; a < filling->box.ndim; a++)
        shape[a] = filling->sorting.places && a == filling->sorting.axis ? 1 : filling->tile[a];
}

uint64_t sm_pass_tile_count(const sm_pass *pass)
{
    uint64_t count = 1;
    for (int a = 0; a < pass->box.ndim; a++)
        count = sm_mul(count, sm_nested_count(pass->box.count[a], pass->unit[a], pass->tile[a]));
    return count;
}

uint64_t sm_pass_extent(const sm_pass *pass, const uint64_t *shape, sm_axes axes)
{
    uint64_t extent = 1;
    for (int a = 0; a < pass->box.ndim; a++)
        if (sm_axes_has(axes, a)) extent = sm_mul(extent, sm_min(shape[a], pass->box.count[a]));
    return extent;
}

sm_tally_size sm_pass_tally_size(const sm_pass *pass, const sm_reduction *r)
{
    if (r->scope == SM_SCOPE_DIRECT) return (sm_tally_size){0};
    const uint64_t *region = r->scope == SM_SCOPE_SHARED ? pass->box.count : pass->unit;
    const uint64_t slots = sm_pass_extent(pass, region, ~r->gather.axes);
    return r->kind == SM_REDUCE_GRAM    ? sm_gram_tally_size(slots)
           : r->kind == SM_REDUCE_PAIRS ? sm_pairs_tally_size(slots, slots, true)
                                        : sm_moments_tally_size(&r->gather, slots);
}

sm_store sm_pass_store(const sm_pass *pass, const sm_reduction *r, const sm_yield *yield)
{
    const sm_box kept = sm_box_collapse(&pass->box, r->gather.axes);
    sm_store store = {
        .id = yield->store, .in_memory = r->scope == SM_SCOPE_SHARED, .ndim = kept.ndim};
    for (int a = 0; a < kept.ndim; a++) store.shape[a] = kept.count[a];
    if (r->kind != SM_REDUCE_MOMENTS) {
        store.ndim = 2;
        store.shape[0] = store.shape[1] = sm_box_volume(&kept);
    }
    return store;
}

uint64_t sm_store_bytes(const sm_store *store)
{
    return sm_mul(sm_product(store->ndim, store->shape), sizeof(double));
}

uint64_t sm_pass_kept_bytes(const sm_pass *pass)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->reduction_count; i++) {
        const sm_reduction *r = &pass->reductions[i];
        const sm_store store = sm_pass_store(pass, r, r->yields);
        if (store.in_memory) bytes = sm_add(bytes, sm_mul(r->yield_count, sm_store_bytes(&store)));
    }
    return bytes;
}

uint64_t sm_pass_signature(const sm_pass *pass)
{
    const size_t extents = (size_t)pass->box.ndim * sizeof(uint64_t);
    uint64_t hash = sm_hash_text(pass->drain, pass->member ? pass->target.name : "");
    hash = sm_hash(hash, &pass->serves, sizeof pass->serves);
    if (pass->sorting.places) hash = sm_hash(hash, &pass->sorting.axis, sizeof pass->sorting.axis);
    if (pass->matrix) hash = sm_hash_text(hash, pass->matrix->spec->name);
    hash = sm_hash(sm_hash(hash, pass->unit, extents), pass->tile, extents);
    hash = sm_hash(sm_hash(hash, pass->cell, extents), pass->parcel, extents);
    for (size_t i = 0; i < pass->reduction_count; i++) {
        const uint64_t words[] = {pass->reductions[i].scope, pass->reductions[i].yields->store};
        hash = sm_hash(hash, words, sizeof words);
    }
    return hash;
}
