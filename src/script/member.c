#include "catalog/describe.h"
#include "labels/missing.h"
#include "script/convert.h"
#include "script/member_coordinates.h"
#include "script/multiscale.h"

sm_status sm_variable_name_axes(sm_graph *graph, sm_variable *x, sm_error *err)
{
    const uint64_t *shape = x->node->shape;
    /* One name for two axes fails as soon as their lengths differ. */
    for (int a = x->node->ndim - 1; a >= 0; a--) {
        for (int b = 0; b < a; b++)
            if (sm_same_text(x->dims[a], x->dims[b]) && shape[a] != shape[b]) x->dims[a] = NULL;
        if (!x->dims[a]) SM_TRY(sm_stand_in_name(a, shape[a], graph->arena, &x->dims[a], err));
    }
    return SM_OK;
}

sm_outline sm_variable_outline(const sm_variable *x)
{
    sm_outline outline = {.ndim = x->node->ndim};
    for (int a = 0; a < outline.ndim; a++) {
        outline.shape[a] = x->node->shape[a];
        outline.dims[a] = x->dims[a];
    }
    return outline;
}

sm_layout_request sm_layout_default(const sm_result *result, sm_compressor compressor,
                                    const char *given)
{
    const char *where = result->spec->output.where;
    return (sm_layout_request){
        .chunks = SM_GRID_AUTO,
        .shards = SM_GRID_NONE,
        .compressor = given || sm_format_is_zarr(result->format) ? compressor : (sm_compressor){0},
        .chunks_where = where,
        .shards_where = where,
        .compressor_where = given};
}

static sm_status resolve_grid(const sm_grid_spec *grid, const sm_outline *outline,
                              sm_grid_kind *kind, uint64_t *lengths, const char **where,
                              sm_error *err)
{
    *kind = grid->kind == SM_GRID_BY_AXIS ? SM_GRID_LIST : grid->kind;
    if (grid->where) *where = grid->where;
    return *kind == SM_GRID_LIST ? sm_resolve_grid(grid, outline, lengths, err) : SM_OK;
}

sm_status sm_layout_resolve(const sm_grid_spec *chunks, const sm_grid_spec *shards,
                            const sm_variable *x, sm_layout_request *layout, sm_error *err)
{
    const sm_outline outline = sm_variable_outline(x);
    SM_TRY(
        resolve_grid(chunks, &outline, &layout->chunks, layout->chunk, &layout->chunks_where, err));
    return resolve_grid(shards, &outline, &layout->shards, layout->shard, &layout->shards_where,
                        err);
}

sm_status sm_check_stored_type(const sm_result *result, const sm_stored_variable *stored,
                               const char *type_where, sm_error *err)
{
    const bool lines = result->spec->compute.where;
    if (sm_type_is_complex(stored->variable.node->type) && !sm_type_is_complex(stored->type))
        return sm_fail(err, SM_INVALID, "%s: %s is complex, and %s would lose its imaginary part",
                       type_where, lines ? stored->name : "the input", sm_type_name(stored->type));
    if (sm_format_holds(result->format, stored->type)) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s: netCDF has no %s; set %s%s, or write another format",
                   stored->where, sm_type_name(stored->type),
                   lines ? "the dtype of " : "output.dtype", lines ? stored->name : "");
}

const sm_member *sm_result_find(const sm_result *result, const char *name)
{
    for (size_t i = 0; i < result->member_count; i++)
        if (sm_same_text(result->members[i].target.name, name)) return &result->members[i];
    return NULL;
}

sm_status sm_result_add_selected(sm_result *result, const sm_variable *x, sm_error *err)
{
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_view view;
        int dropped;
        if (!sm_node_as_view(result->graph, x->coordinates[i].node, &view, &dropped)) continue;
        SM_TRY(SM_PUSH(result->graph->arena, result->selected, result->selected_count, err));
        result->selected[result->selected_count - 1] = view;
    }
    return SM_OK;
}

/* Whether an axis without a coordinate is named like an array of an input. Its scale would be an
 * array of zeros under that name. */
static bool hides_namesake(const sm_result *result, const sm_names *namesakes)
{
    for (size_t i = 0; i < namesakes->count; i++) {
        const char *name = namesakes->items[i];
        bool used = false, carried = false;
        for (size_t m = 0; m < result->member_count; m++) {
            const sm_target *target = &result->members[m].target;
            carried |= sm_same_text(sm_last_part(target->name), name);
            for (int a = 0; a < target->ndim; a++) used |= sm_same_text(target->dims[a], name);
        }
        if (used && !carried) return true;
    }
    return false;
}

/* A scale takes the name of its dimension, so no array can have that name on a later axis. Plain
 * HDF5 then makes do with dimension labels. */
static sm_status choose_scales(sm_result *result, sm_error *err)
{
    if (sm_format_is_zarr(result->format)) return SM_OK;
    bool clash = false, captioned = false;
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++) {
        const char *name = sm_last_part(m->target.name);
        for (int a = 1; m->role == SM_ROLE_ARRAY && a < m->target.ndim; a++)
            clash |= !sm_target_is_axis(&m->target) && sm_same_text(m->target.dims[a], name);
        if (clash && result->format == SM_FORMAT_NETCDF4)
            return sm_fail(err, SM_INVALID,
                           "%s: '%s' is the name of both the array and a dimension of it; change "
                           "one with output.dataset or input.dims",
                           result->spec->output.where, name);
    }
    if (result->format == SM_FORMAT_NETCDF4) return SM_OK;
    for (size_t i = 0; i < result->binding_count; i++) {
        clash |= hides_namesake(result, &result->bindings[i].input->namesakes);
        captioned |= result->bindings[i].input->series->captioned;
    }
    for (sm_member *m = result->members; m < result->members + result->member_count; m++) {
        m->target.captioned = m->target.named && (clash || captioned);
        m->target.named &= !clash;
    }
    return SM_OK;
}

static sm_status sign(const sm_result *result, sm_target *target, sm_error *err)
{
    sm_arena *arena = result->graph->arena;
    const sm_attr job = {.name = "slabmill_job",
                         .type = SM_TEXT,
                         .scalar = true,
                         .count = 1,
                         .values = &result->spec->json};
    SM_TRY(sm_attrs_put_text(&target->attrs, arena, "slabmill_version", SM_VERSION, err));
    return sm_attrs_put(&target->attrs, arena, &job, err);
}

static sm_status add_array(sm_result *result, const sm_stored_variable *stored, sm_attrs attrs,
                           sm_error *err)
{
    sm_arena *arena = result->graph->arena;
    sm_member *m;
    SM_TRY(sm_result_add(result, stored->role, stored->dataset, &stored->variable, ~(sm_axes)0, &m,
                         err));
    sm_variable x = stored->variable;
    if (sm_type_is_float(stored->type)) SM_TRY(sm_times_to_reals(result->graph, &x, err));
    m->node = x.node;
    m->layout = stored->layout;
    m->target.type = stored->type;
    m->target.named |= result->level && stored->role == SM_ROLE_ARRAY;
    m->target.attrs = attrs;
    m->set_attrs = stored->attrs;
    if (!stored->attrs || !stored->attrs->where) return SM_OK;
    SM_TRY(sm_resolve_attrs(stored->attrs, &m->target.attrs, arena, err));

    const bool filled = sm_attrs_find(&m->target.attrs, "_FillValue");
    SM_TRY(sm_fit_fill_value(&m->target.attrs, stored->type, arena, err));
    if (!filled || sm_attrs_find(&m->target.attrs, "_FillValue")) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s: the _FillValue of %s must be one value that %s can hold",
                   stored->attrs->where, stored->name, sm_type_name(stored->type));
}

sm_status sm_result_set_members(sm_result *result, sm_stored_variable *stored, size_t count,
                                sm_notes *notes, sm_error *err)
{
    sm_arena *arena = result->graph->arena;
    sm_attrs *attrs;
    SM_TRY(SM_NEW(arena, attrs, count, err));
    for (size_t i = 0; i < count; i++)
        SM_TRY(sm_attrs_after(&stored[i].variable.attrs, SM_COPIED, NULL, arena, &attrs[i], err));
    const bool images = result->spec->output.multiscale.levels;
    for (size_t i = 0; images && i < count; i++)
        if (stored[i].role == SM_ROLE_ARRAY)
            SM_TRY(sm_multiscale_begin(result, &stored[i], notes, err));
    SM_TRY(sm_result_add_coordinates(result, stored, count, attrs, notes, err));
    for (size_t i = 0; i < count; i++) {
        SM_TRY(add_array(result, &stored[i], attrs[i], err));
        if (images && stored[i].role == SM_ROLE_ARRAY)
            SM_TRY(sm_multiscale_add_levels(result, err));
    }
    for (size_t i = 0; i < result->member_count; i++)
        SM_TRY(sign(result, &result->members[i].target, err));
    return choose_scales(result, err);
}
