#include "plan/attrs.h"

#include "labels/attributes.h"
#include "labels/pyramid.h"

static sm_operation operation_of(const sm_step_spec *step)
{
    static const sm_operation operations[] = {[SM_STEP_SUBTRACT_REFERENCE] = SM_SUBTRACTED,
                                              [SM_STEP_CENTER] = SM_SUBTRACTED,
                                              [SM_STEP_STANDARDIZE] = SM_SCALED,
                                              [SM_STEP_SCALE] = SM_SCALED,
                                              [SM_STEP_CLIP] = SM_MASKED,
                                              [SM_STEP_SELECT] = SM_SELECTED,
                                              [SM_STEP_TRANSPOSE] = SM_MOVED};
    return step->kind == SM_STEP_SCALE && step->factor == 1 ? SM_SHIFTED : operations[step->kind];
}

static bool has_step(const sm_spec *spec, sm_operation operation)
{
    for (size_t i = 0; i < spec->step_count; i++)
        if (operation_of(&spec->steps[i]) == operation) return true;
    return false;
}

bool sm_job_selects(const sm_spec *spec)
{
    return spec->input.select.where || has_step(spec, SM_SELECTED);
}

static bool moves_axes(const sm_spec *spec)
{
    const sm_input_spec *input = &spec->input;
    return input->transpose.where || input->stack_datasets || input->combine == SM_COMBINE_STACK ||
           has_step(spec, SM_MOVED);
}

sm_status sm_attrs_after_steps(const sm_spec *spec, sm_attrs *attrs, sm_arena *arena, sm_error *err)
{
    SM_TRY(sm_attrs_after(attrs, moves_axes(spec) ? SM_MOVED : SM_COPIED, NULL, arena, attrs, err));
    if (spec->input.select.where)
        SM_TRY(sm_attrs_after(attrs, SM_SELECTED, NULL, arena, attrs, err));
    for (size_t i = 0; i < spec->step_count; i++)
        SM_TRY(sm_attrs_after(attrs, operation_of(&spec->steps[i]), NULL, arena, attrs, err));
    return SM_OK;
}

sm_status sm_attrs_after_statistic(sm_stat_kind kind, sm_attrs *attrs, sm_arena *arena,
                                   sm_error *err)
{
    static const sm_operation operations[] = {
        [SM_STAT_MEAN] = SM_AVERAGED, [SM_STAT_SUM] = SM_SUMMED,       [SM_STAT_MIN] = SM_EXTREME,
        [SM_STAT_MAX] = SM_EXTREME,   [SM_STAT_STD] = SM_DEVIATION,    [SM_STAT_VAR] = SM_REDUCED,
        [SM_STAT_COUNT] = SM_REDUCED, [SM_STAT_CORRCOEF] = SM_REDUCED, [SM_STAT_COV] = SM_REDUCED};
    return sm_attrs_after(attrs, operations[kind], NULL, arena, attrs, err);
}

sm_status sm_carry_attrs(const sm_attrs *from, sm_attrs *to, sm_arena *arena, sm_notes *notes,
                         sm_error *err)
{
    SM_TRY(sm_attrs_after(from, SM_COPIED, NULL, arena, to, err));
    for (size_t i = 0; i < to->count;) {
        const char *name = to->items[i].name;
        if (to->items[i].type != SM_TYPE_NONE) {
            i++;
            continue;
        }
        if (!sm_attr_is_bookkeeping(name))
            sm_warn(notes,
                    "the attribute '%s' has a type or size that cannot be carried, and is left out",
                    name);
        sm_attrs_remove(to, name);
    }
    return SM_OK;
}

bool sm_stays_level(const sm_spec *spec, const sm_input *input, sm_format format,
                    const char *dataset)
{
    return input->level_axes && spec->output.array && *dataset &&
           (format == SM_FORMAT_ZARR2 || (format == SM_FORMAT_ZARR3 && *input->level_axes)) &&
           !sm_job_selects(spec) && !moves_axes(spec);
}

sm_status sm_output_attrs(const sm_spec *spec, const sm_catalog *catalog,
                          const char *const *datasets, sm_format format, sm_arena *arena,
                          sm_notes *notes, sm_attrs *attrs, sm_error *err)
{
    SM_TRY(sm_carry_attrs(&catalog->attrs, attrs, arena, notes, err));
    SM_TRY(sm_attrs_after_steps(spec, attrs, arena, err));
    for (size_t i = 0; i < spec->stat_count && !spec->output.array; i++)
        SM_TRY(sm_attrs_after_statistic(spec->stats[i].kind, attrs, arena, err));

    sm_level *levels;
    size_t count = 0;
    SM_TRY(SM_NEW(arena, levels, catalog->input_count, err));
    for (size_t i = 0; i < catalog->input_count; i++)
        if (datasets[i] && sm_stays_level(spec, &catalog->inputs[i], format, datasets[i]))
            levels[count++] = (sm_level){catalog->inputs[i].series->name, datasets[i]};
    return sm_pyramid_describe(&catalog->attrs, levels, count, format, spec->step_count == 0, arena,
                               attrs, err);
}
