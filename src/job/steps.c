/* The steps section. */
#include "job/read.h"

#include <math.h>

static sm_status read_reference(const sm_parser *in, const sm_yaml *map, sm_step_spec *step)
{
    sm_yaml *index, *axis, *epsilon = sm_yaml_find(map, "epsilon");
    SM_TRY(sm_require(in, map, "index", "0", &index));
    SM_TRY(sm_require(in, map, "axis", "0", &axis));
    SM_TRY(sm_read_positions(in, index, &step->index));
    SM_TRY(sm_read_axes(in, axis, &step->axes));
    if (step->axes.count != 1) return sm_refuse_value(in, axis, "one axis in subtract_reference");
    SM_TRY(sm_read_real(in, epsilon, &step->epsilon));
    if (epsilon && step->epsilon != 0)
        sm_warn(in->notes,
                "%s: epsilon turns the reference row into rounding noise, whose statistics mean "
                "nothing; leave it out unless you must match an older script",
                epsilon->place.where);
    return SM_OK;
}

static sm_status read_centering(const sm_parser *in, const sm_yaml *map, sm_step_spec *step)
{
    sm_yaml *axis;
    SM_TRY(sm_require(in, map, "axis", "1", &axis));
    SM_TRY(sm_read_axes(in, axis, &step->axes));
    return sm_read_nonnegative(in, sm_yaml_find(map, "ddof"), &step->ddof);
}

static sm_status read_scale(const sm_parser *in, const sm_yaml *map, sm_step_spec *step)
{
    SM_TRY(sm_read_real(in, sm_yaml_find(map, "factor"), &step->factor));
    return sm_read_real(in, sm_yaml_find(map, "offset"), &step->offset);
}

static sm_status read_bound(const sm_parser *in, sm_yaml *node, double *bound)
{
    static const char *const infinities[] = {"inf", ".inf", "infinity", NULL};
    if (!node) return SM_OK;
    const bool negative = *node->text == '-';
    if (sm_word_find(infinities, node->text + (negative || *node->text == '+')) < 0)
        return sm_read_real(in, node, bound);
    *bound = negative ? -INFINITY : INFINITY;
    node->text = negative ? "-inf" : "inf";
    return SM_OK;
}

static sm_status read_clip(const sm_parser *in, const sm_yaml *map, sm_step_spec *step)
{
    if (map->count == 0) return sm_refuse(in, map, "clip needs min, max or both, as in {min: 0}");
    SM_TRY(read_bound(in, sm_yaml_find(map, "min"), &step->min));
    SM_TRY(read_bound(in, sm_yaml_find(map, "max"), &step->max));
    if (step->min <= step->max) return SM_OK;
    return sm_refuse(in, map, "min (%g) is greater than max (%g)", step->min, step->max);
}

static sm_status read_step_options(const sm_parser *in, sm_yaml *node, sm_step_spec *step)
{
    if (step->kind == SM_STEP_SELECT) return sm_read_selection(in, node, &step->select);
    if (step->kind == SM_STEP_TRANSPOSE) return sm_read_transpose(in, node, &step->axes);
    SM_TRY(sm_read_keys(in, node, step->name));
    SM_TRY(sm_read_bool(in, sm_yaml_find(node, "skipna"), &step->skipna));
    switch (step->kind) {
    case SM_STEP_SUBTRACT_REFERENCE: return read_reference(in, node, step);
    case SM_STEP_SCALE: return read_scale(in, node, step);
    case SM_STEP_CLIP: return read_clip(in, node, step);
    default: return read_centering(in, node, step);
    }
}

static sm_status read_step(const sm_parser *in, sm_yaml *map, sm_step_spec *step)
{
    const bool named = map->kind == SM_YAML_MAP && map->count > 0;
    SM_TRY(sm_refuse_for_compute(in, named ? map->items : map, "step",
                                 named ? map->items->key : map->text));
    if (!named)
        return sm_refuse(in, map,
                         "a step is a name with a colon and its options, as in "
                         "\"- center: {axis: 1}\", not %s",
                         sm_show_yaml(map).text);
    const char *const *names = sm_section_keys("steps");
    if (map->count > 1 && sm_word_find(names, map->items[0].key) >= 0)
        return sm_refuse(in, &map->items[1],
                         "\"%s\" stands beside the step %s; indent it further if it is an option, "
                         "or put \"- \" before it if it is the next step",
                         map->items[1].key, map->items[0].key);
    SM_TRY(sm_read_keys(in, map, "steps"));
    sm_yaml *node = &map->items[0];
    *step = (sm_step_spec){.kind = (sm_step_kind)sm_word_find(names, node->key),
                           .name = node->key,
                           .where = node->place.where,
                           .factor = 1,
                           .min = -INFINITY,
                           .max = INFINITY};
    return read_step_options(in, node, step);
}

sm_status sm_read_steps(const sm_parser *in, sm_yaml *list, sm_spec *spec)
{
    if (!list) return SM_OK;
    if (!sm_yaml_is(list, SM_YAML_LIST))
        return sm_refuse_value(in, list, "a list, with \"- \" before each step");
    if (list->count > SM_JOB_MAX_STEPS)
        return sm_refuse(in, list, "a job can have at most %d steps, not %zu", SM_JOB_MAX_STEPS,
                         list->count);
    spec->step_count = list->count;
    SM_TRY(SM_NEW(in->arena, spec->steps, list->count, in->err));
    for (size_t i = 0; i < list->count; i++)
        SM_TRY(read_step(in, &list->items[i], &spec->steps[i]));
    return SM_OK;
}
