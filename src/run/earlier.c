#include "run/earlier.h"

#include "base/checked.h"
#include "catalog/footprint.h"
#include "publish/receipt.h"

static sm_status has_area(const sm_entry *entry, bool *found, sm_error *err)
{
    sm_path area;
    SM_TRY(sm_area_path(entry->resolved, &area, err));
    *found = sm_path_exists(area.text);
    return SM_OK;
}

/* A store's stamp does not cover its chunks, so before old work is trusted their times are read.
 * This looks at one rank's share. */
static uint64_t newest_chunk(const sm_comm *comm, const sm_input *input)
{
    sm_footprint footprint = {0};
    sm_error ignored;
    const uint64_t newest =
        sm_footprint_add_chunks(&footprint, comm, input, &(const sm_view *){&input->view}, 1,
                                &ignored) == SM_OK
            ? sm_footprint_newest_chunk(&footprint)
            : UINT64_MAX;
    sm_footprint_free(&footprint);
    return newest;
}

/* A path that cannot be used is met again, with the other faults of its entry. */
static bool may_meet_old_work(const sm_context *context)
{
    sm_arena arena = {0};
    sm_error ignored;
    bool found = false;
    for (size_t i = 0; !found && i < sm_max(1, context->catalog.input_count); i++) {
        sm_placements all;
        if (sm_context_place(context, sm_catalog_at(&context->catalog, i), 0, &arena, &all,
                             &ignored) != SM_OK)
            continue;
        for (size_t p = 0; !found && p < all.count; p++) {
            sm_entry entry = {0};
            if (sm_entry_locate(&entry, &all.items[p], &arena, &ignored) == SM_OK)
                (void)has_area(&entry, &found, &ignored);
        }
    }
    sm_arena_free(&arena);
    return found;
}

static sm_status look_at_chunks(sm_context *context, const sm_catalog *catalog, uint64_t *changed,
                                sm_error *err)
{
    for (size_t i = 0; i < catalog->input_count; i++) {
        *changed = sm_max(*changed, newest_chunk(&context->world, &catalog->inputs[i]));
        SM_TRY(sm_context_check_stop(context, err));
    }
    return SM_OK;
}

sm_status sm_find_newest_chunk(sm_context *context, uint64_t *changed, sm_error *err)
{

    const sm_comm *world = &context->world;
    if (context->purpose == SM_TO_VERIFY) return SM_OK;
    bool needed = context->spec.output.per_file || (world->rank == 0 && may_meet_old_work(context));
    sm_broadcast(world, &needed, sizeof needed);
    *changed = needed ? 0 : UINT64_MAX; /* any that appears later is not trusted */
    if (!needed) return SM_OK;

    sm_status rc = look_at_chunks(context, &context->catalog, changed, err);
    for (size_t i = 0; rc == SM_OK && i < context->named.catalog_count; i++)
        rc = look_at_chunks(context, &context->named.catalogs[i], changed, err);
    *changed = sm_reduce_one(world, *changed, sm_merge_max);
    return sm_agree(world, rc, err);
}

sm_status sm_find_earlier_work(const sm_context *context, const sm_input *input, uint64_t changed,
                               sm_entry *entry, sm_error *err)
{

    bool found;
    SM_TRY(has_area(entry, &found, err));
    if (context->purpose == SM_TO_VERIFY || !found) return SM_OK;
    const sm_comm alone = sm_comm_alone();
    entry->changed =
        sm_max(changed, context->spec.output.per_file ? newest_chunk(&alone, input) : 0);
    bool current;
    entry->may_replace |=
        sm_receipt_find(&context->spec, entry, &current) && !context->spec.output.append;
    entry->published = current && !(context->options.flags & SM_RUN_RESTART);
    return SM_OK;
}
