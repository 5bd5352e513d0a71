/* The arrays that a job's lines store, with what `output` says of each. */
#include "script/result.h"

#include "base/file.h"
#include "catalog/decode.h"
#include "labels/missing.h"
#include "script/member.h"
#include "script/script.h"
#include "script/steps.h"

#include <string.h>

/* Which of the keys that the arrays share have reached one. */
typedef struct {
    bool type, chunks, shards;
} reach;

static bool has_axes_of(const sm_variable *x, const sm_grid_spec *grid)
{
    const int ndim = x->node->ndim;
    if (grid->kind == SM_GRID_LIST) return grid->count == (size_t)ndim;
    for (size_t i = 0; i < grid->count; i++) {
        const sm_axis_ref *axis = &grid->items[i].axis;
        if (axis->name ? sm_variable_axis(x, axis->name) < 0
                       : axis->number < -ndim || axis->number >= ndim)
            return false;
    }
    return true;
}

static const sm_grid_spec *choose_grid(const sm_grid_spec *own, const sm_grid_spec *shared,
                                       const sm_variable *x, bool *reached)
{
    if (own->where || !has_axes_of(x, shared)) return own;
    *reached = true;
    return shared;
}

/* Missing values are marked as in the inputs, and bools for netCDF as xarray marks them. */
static sm_status fit_attrs(const sm_result *result, sm_stored_variable *stored, bool as_bytes,
                           sm_error *err)
{
    sm_arena *arena = result->graph->arena;
    sm_variable *x = &stored->variable;
    SM_TRY(sm_variable_after(result->graph, x, stored->type == x->dtype ? SM_COPIED : SM_CAST, NULL,
                             err));
    if (as_bytes) return sm_attrs_put_text(&x->attrs, arena, "dtype", "bool", err);
    if (sm_attrs_find(&x->attrs, "_FillValue") || sm_attrs_find(&x->attrs, "missing_value") ||
        sm_attrs_find(&x->attrs, "scale_factor") || sm_attrs_find(&x->attrs, "add_offset"))
        return sm_fit_fill_value(&x->attrs, stored->type, arena, err); /* they were not decoded */
    for (size_t i = 0; i < result->binding_count; i++) {
        const sm_view *view = &result->bindings[i].input->view;
        const sm_view_traits traits = sm_view_survey(view);
        SM_TRY(sm_view_mark_missing(view, &traits, true, stored->type, &x->attrs, arena, err));
    }
    return SM_OK;
}

static sm_status describe_array(const sm_result *result, const sm_array_spec *array,
                                const sm_variable *x, bool here, reach *reached,
                                sm_stored_variable *stored, sm_error *err)
{
    const sm_output_spec *output = &result->spec->output;
    const bool alone = !output->arrays_where && output->array_count == 1;
    const bool shares_type = !array->type && output->type && (alone || sm_type_is_float(x->dtype));
    const bool as_bytes =
        !array->type && !shares_type && x->dtype == SM_BOOL && result->format == SM_FORMAT_NETCDF4;
    const sm_grid_spec *chunks = choose_grid(&array->chunks, &output->chunks, x, &reached->chunks),
                       *shards = choose_grid(&array->shards, &output->shards, x, &reached->shards);
    reached->type |= shares_type;
    if (!here) return SM_OK;
    if (!sm_type_is_number(x->dtype))
        return sm_fail(err, SM_INVALID, "%s: %s holds strings, and only numbers can be stored",
                       array->where, array->name);

    stored->variable = *x;
    stored->role = SM_ROLE_ARRAY;
    stored->type = array->type ? array->type : shares_type ? output->type : x->dtype;
    if (as_bytes) stored->type = SM_INT8;
    stored->layout = sm_layout_default(result, array->compressor, array->compressor_where);
    stored->attrs = &array->attrs;
    stored->stem = sm_last_part(stored->dataset);
    stored->name = array->name;
    stored->where = array->where;
    SM_TRY(sm_check_stored_type(result, stored, array->type_where, err));
    SM_TRY(sm_layout_resolve(chunks, shards, x, &stored->layout, err));
    SM_TRY(sm_variable_name_axes(result->graph, &stored->variable, err));
    return fit_attrs(result, stored, as_bytes, err);
}

static sm_status check_reach(const sm_output_spec *output, const sm_variable *const *variables,
                             reach reached, sm_error *err)
{
    const bool chunks = output->chunks.count && !reached.chunks,
               shards = output->shards.count && !reached.shards;
    if (chunks || shards)
        sm_error_set(err, SM_INVALID,
                     "%s: %s reaches no array, as it goes to those that have these axes and none "
                     "of their own",
                     (chunks ? output->chunks : output->shards).where,
                     chunks ? "chunks" : "shards");
    else if (output->type && !reached.type)
        sm_error_set(err, SM_INVALID,
                     "%s: dtype reaches no array, as it goes to those of a floating type that have "
                     "none of their own",
                     output->type_where);
    else
        return SM_OK;
    for (size_t i = 0; i < output->array_count && i < 4; i++)
        sm_error_append(err, "%s%s is %s %s", i ? ", " : "; ", output->arrays[i].name,
                        sm_type_name(variables[i]->dtype), sm_show_variable(variables[i]).text);
    sm_error_append(err, "; set it for an array in output.arrays, or leave it out");
    return SM_INVALID;
}

static sm_status check_places(const sm_stored_variable *stored, size_t count, sm_error *err)
{
    for (const sm_stored_variable *a = stored; a < stored + count; a++)
        for (const sm_stored_variable *b = stored; b < stored + count; b++)
            if (a != b && (!*a->dataset || sm_path_within(b->dataset, a->dataset)))
                return sm_fail(err, SM_INVALID,
                               "%s: '%s' would go to '%s', and '%s' to '%s', which is in its way; "
                               "give each a dataset of its own, as {array} does",
                               b->where, b->name, *b->dataset ? b->dataset : "/", a->name,
                               *a->dataset ? a->dataset : "/");
    return SM_OK;
}

static sm_status run_lines(sm_result *result, sm_script *script, sm_notes *notes, sm_error *err)
{
    sm_graph *graph = result->graph;
    sm_script_input *inputs;
    sm_variable *variables;
    SM_TRY(SM_NEW(graph->arena, inputs, result->binding_count, err));
    SM_TRY(SM_NEW(graph->arena, variables, result->binding_count, err));
    for (size_t i = 0; i < result->binding_count; i++) {
        const sm_binding *binding = &result->bindings[i];
        graph->where = binding->spec->where;
        SM_TRY(sm_variable_open(graph, binding, notes, &variables[i], err));
        inputs[i] = (sm_script_input){.name = binding->name, .variable = &variables[i]};
    }
    SM_TRY(sm_script_run(script, result->spec, graph, inputs, result->binding_count, err));
    result->assignments = script->assignments;
    result->assignment_count = script->assignment_count;
    for (size_t i = 0; i < result->spec->output.array_count; i++) {
        size_t last = script->assignment_count;
        while (last &&
               strcmp(script->assignments[last - 1].name, result->spec->output.arrays[i].name) != 0)
            last--;
        if (last) script->assignments[last - 1].stored = true;
    }
    return SM_OK;
}

sm_status sm_result_make(sm_result *result, sm_notes *notes, sm_error *err)
{
    const sm_spec *spec = result->spec;
    const sm_output_spec *output = &spec->output;
    sm_arena *arena = result->graph->arena;
    result->members = NULL;
    result->selected = NULL;
    result->member_count = result->selected_count = 0;
    if (!spec->compute.where) return sm_steps_lower(result, notes, err);

    sm_script script;
    const sm_variable **variables;
    sm_stored_variable *stored;
    SM_TRY(run_lines(result, &script, notes, err));
    SM_TRY(SM_NEW(arena, variables, output->array_count, err));
    SM_TRY(SM_NEW(arena, stored, output->array_count, err));

    const char *input = spec->has_input ? result->bindings->input->name : NULL;
    reach reached = {0};
    size_t count = 0;
    for (size_t i = 0; i < output->array_count; i++) {
        const sm_array_spec *array = &output->arrays[i];
        const char *path;
        result->graph->where = array->where;
        const sm_status rc = sm_script_array(&script, array->name, &variables[i], err);
        if (rc != SM_OK && result->graph->status == SM_OK) sm_error_prefix(err, "%s", array->where);
        SM_TRY(rc);
        SM_TRY(sm_resolve_template(array->path, input, result->file, arena, &path, err));
        SM_TRY(sm_resolve_template(array->dataset, input, result->file, arena,
                                   &stored[count].dataset, err));
        const bool here = strcmp(path, result->path) == 0;
        SM_TRY(describe_array(result, array, variables[i], here, &reached, &stored[count], err));
        if (here) SM_TRY(sm_result_add_selected(result, variables[i], err));
        count += here;
    }
    SM_TRY(check_reach(output, variables, reached, err));
    SM_TRY(check_places(stored, count, err));
    return sm_result_set_members(result, stored, count, notes, err);
}
