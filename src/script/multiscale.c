#include "script/multiscale.h"

#include "catalog/describe.h"
#include "job/placement.h"
#include "labels/missing.h"
#include "labels/pyramid.h"
#include "script/packing.h"

#include <string.h>

/* Axes without names get those that OME-Zarr has for their places. */
static void name_axes(sm_variable *x)
{
    static const char *const usual[SM_IMAGE_AXES] = {"t", "c", "z", "y", "x"};
    for (int a = 0; a < x->node->ndim; a++) {
        const char *name = usual[SM_IMAGE_AXES - x->node->ndim + a];
        if (sm_is_stand_in_name(x->dims[a]) && sm_variable_axis(x, name) < 0) x->dims[a] = name;
    }
}

sm_status sm_multiscale_begin(sm_result *result, sm_stored_variable *stored, sm_notes *notes,
                              sm_error *err)
{
    const char *where = result->spec->output.multiscale.where;
    sm_variable *x = &stored->variable;
    if (!sm_format_is_zarr(result->format))
        return sm_fail(err, SM_INVALID, "%s: multiscale writes OME-Zarr, and the output is %s",
                       where, sm_format_name(result->format));
    if (x->node->ndim < 2 || x->node->ndim > SM_IMAGE_AXES || stored->type > SM_FLOAT64)
        return sm_fail(err, SM_INVALID,
                       "%s: an image has real numbers on 2 to %d axes, and %s is %s %s; store it "
                       "with another job",
                       where, SM_IMAGE_AXES, *stored->name ? stored->name : "the array",
                       sm_type_name(stored->type), sm_show_variable(x).text);
    for (size_t i = 0; i < x->coordinate_count; i++)
        if (!x->coordinates[i].provenance)
            sm_warn(notes, "coordinates are left out of an OME-Zarr image, whose pixel sizes are "
                           "those of multiscale.scale");
    x->coordinate_count = 0;
    name_axes(x);
    result->level = true;
    return sm_level_name(stored->dataset, 0, result->graph->arena, &stored->dataset, err);
}

static sm_status resolve_image(const sm_result *result, const sm_target *target, sm_image *image,
                               sm_error *err)
{
    const sm_multiscale_spec *spec = &result->spec->output.multiscale;
    sm_outline outline = {.ndim = target->ndim};
    memcpy(outline.shape, target->shape, sizeof outline.shape);
    memcpy(outline.dims, target->dims, sizeof outline.dims);
    *image = (sm_image){target->ndim, target->dims, spec->levels, .unit = spec->unit,
                        .halved = (sm_axes)3 << (target->ndim - 2)};
    if (spec->axes.where) SM_TRY(sm_resolve_axes(&spec->axes, &outline, &image->halved, err));
    image->halved &= sm_axes_all(target->ndim);
    for (size_t i = 0; i < spec->size_count; i++) {
        int axis;
        SM_TRY(sm_resolve_axis(&spec->sizes[i].axis, &outline, &axis, err));
        if (image->sizes[axis] != 0)
            return sm_fail(err, SM_INVALID, "%s: scale has the axis '%s' twice", spec->where,
                           target->dims[axis]);
        image->sizes[axis] = spec->sizes[i].size;
    }
    for (int a = 0; a < target->ndim; a++)
        if (sm_axes_has(image->halved, a) && target->shape[a] >> (spec->levels - 1) == 0)
            return sm_fail(err, SM_INVALID,
                           "%s: the axis '%s' has a length of %llu, which is too short for %d "
                           "levels; ask for at most %d",
                           spec->where, target->dims[a], (unsigned long long)target->shape[a],
                           spec->levels, 64 - __builtin_clzll(target->shape[a] | 1));
    return SM_OK;
}

/* Chunks and shards are those of the first level, but no larger than they need be. */
static void halve_member(sm_member *m, sm_axes halved)
{
    sm_layout_request *layout = &m->layout;
    for (int a = 0; a < m->target.ndim; a++) {
        if (!sm_axes_has(halved, a)) continue;
        m->target.shape[a] /= 2;
        layout->chunk[a] = sm_min(layout->chunk[a], m->target.shape[a]);
        layout->shard[a] = sm_min(layout->shard[a], m->target.shape[a]);
    }
}

/* Each level is made from the unrounded means of the one before. */
sm_status sm_multiscale_add_levels(sm_result *result, sm_error *err)
{
    sm_graph *graph = result->graph;
    sm_member *first = &result->members[result->member_count - 1];
    sm_image image;
    sm_unpacking *unpacking;
    const char *group;
    SM_TRY(resolve_image(result, &first->target, &image, err));
    graph->where = result->spec->output.multiscale.where;
    if (sm_pyramid_make(&image, result->format, graph->arena, &first->target.group_attrs, err) !=
        SM_OK) {
        sm_error_prefix(err, "%s", graph->where);
        return err->code;
    }
    sm_member level = *first;
    const sm_type type = level.target.type;
    const int length = (int)(sm_last_part(level.target.name) - level.target.name);
    SM_TRY(sm_arena_print(graph->arena, &group, err, "%.*s", length - (length > 0),
                          level.target.name));
    SM_TRY(SM_NEW(graph->arena, unpacking, 1, err));
    SM_TRY(sm_unpacking_from(&(sm_array_labels){.attrs = level.target.attrs}, type, false,
                             unpacking, err));
    unpacking->ranged = false; /* a copy leaves that judgement to its readers */
    const sm_node *means = sm_node_unpack(graph, sm_node_cast(graph, level.node, type), unpacking);
    for (int n = 1; n < image.levels; n++) {
        level.node = means = sm_node_halve(graph, means, image.halved);
        SM_TRY(sm_graph_check(graph, err));
        halve_member(&level, image.halved);
        SM_TRY(sm_level_name(group, n, graph->arena, &level.target.name, err));
        SM_TRY(sm_attrs_after(&level.target.attrs, SM_SELECTED, NULL, graph->arena,
                              &level.target.attrs, err));
        if (!sm_unpacking_is_plain(unpacking))
            SM_TRY(sm_node_pack(graph, &level.node, type, unpacking, SM_PACK_ROUNDED,
                                level.target.name, err));
        SM_TRY(SM_PUSH(graph->arena, result->members, result->member_count, err));
        result->members[result->member_count - 1] = level;
    }
    return SM_OK;
}
