#include "script/result_attrs.h"

#include "labels/pyramid.h"
#include "script/input.h"
#include "script/steps.h"

sm_status sm_output_attrs(const sm_spec *spec, const sm_catalog *catalog,
                          const char *const *datasets, sm_format format, sm_arena *arena,
                          sm_notes *notes, sm_attrs *attrs, sm_error *err)
{
    SM_TRY(sm_carry_attrs("", &catalog->attrs, attrs, arena, notes, err));
    if (spec->compute.where) { /* only what holds whatever the lines do */
        SM_TRY(sm_attrs_after(attrs, SM_SELECTED, NULL, arena, attrs, err));
        return sm_attrs_after(attrs, SM_REDUCED, NULL, arena, attrs, err);
    }
    SM_TRY(sm_attrs_after_input(&spec->input, attrs, arena, err));
    for (size_t i = 0; i < spec->step_count; i++)
        SM_TRY(sm_attrs_after(attrs, sm_step_operation(&spec->steps[i]), NULL, arena, attrs, err));
    for (size_t i = 0; i < spec->stat_count && !spec->output.array; i++)
        SM_TRY(sm_attrs_after(attrs, sm_statistic_operation(&spec->stats[i]), NULL, arena, attrs,
                              err));

    sm_level *levels;
    size_t count = 0;
    SM_TRY(SM_NEW(arena, levels, catalog->input_count, err));
    for (size_t i = 0; i < catalog->input_count; i++)
        if (datasets[i] && sm_stays_level(spec, &catalog->inputs[i], format, datasets[i]))
            levels[count++] = (sm_level){catalog->inputs[i].series->name, datasets[i]};
    return sm_pyramid_describe(&catalog->attrs, levels, count, format, spec->step_count == 0, arena,
                               attrs, err);
}
