#include "job/placement.h"

#include "job/resolve.h"

#include <string.h>

static sm_status add_name(sm_placements *all, const char *path, const char *dataset,
                          const char *name, sm_arena *arena, sm_error *err)
{
    size_t i = 0;
    while (i < all->count && strcmp(all->items[i].path, path) != 0) i++;
    if (i == all->count) SM_TRY(SM_PUSH(arena, all->items, all->count, err));
    sm_placement *placement = &all->items[i];
    placement->path = path;
    placement->dataset = dataset;
    SM_TRY(SM_PUSH(arena, placement->names, placement->count, err));
    placement->names[placement->count - 1] = name;
    return SM_OK;
}

sm_status sm_level_name(const char *group, int level, sm_arena *arena, const char **name,
                        sm_error *err)
{
    return sm_arena_print(arena, name, err, "%s%s%d", group, *group ? "/" : "", level);
}

static sm_status add_array(const sm_output_spec *output, sm_placements *all, const char *path,
                           const char *dataset, sm_arena *arena, sm_error *err)
{
    if (!output->multiscale.levels) return add_name(all, path, dataset, dataset, arena, err);
    for (int level = 0; level < output->multiscale.levels; level++) {
        const char *name;
        SM_TRY(sm_level_name(dataset, level, arena, &name, err));
        SM_TRY(add_name(all, path, dataset, name, arena, err));
    }
    return SM_OK;
}

sm_status sm_placements_make(const sm_spec *spec, const char *name, const char *file,
                             sm_arena *arena, sm_placements *placements, sm_error *err)
{
    const sm_output_spec *output = &spec->output;
    const char *path, *dataset;
    *placements = (sm_placements){0};
    for (size_t i = 0; i < output->array_count; i++) {
        SM_TRY(sm_resolve_template(output->arrays[i].path, name, file, arena, &path, err));
        SM_TRY(sm_resolve_template(output->arrays[i].dataset, name, file, arena, &dataset, err));
        SM_TRY(add_array(output, placements, path, dataset, arena, err));
    }
    if (spec->compute.where) return SM_OK;

    SM_TRY(sm_resolve_template(output->path, name, file, arena, &path, err));
    SM_TRY(sm_resolve_template(output->dataset, name, file, arena, &dataset, err));
    for (size_t i = 0; i < spec->stat_count; i++) {
        const char *statistic;
        SM_TRY(sm_arena_print(arena, &statistic, err, "%s_%s", dataset, spec->stats[i].name));
        SM_TRY(add_name(placements, path, dataset, statistic, arena, err));
    }
    return output->array ? add_array(output, placements, path, dataset, arena, err) : SM_OK;
}
