/* output.multiscale, and the keys that do not go with it. */
#include "job/read.h"

enum { MOST_LEVELS = 32 };

static sm_status read_sizes(const sm_parser *in, sm_yaml *map, sm_multiscale_spec *image)
{
    if (!map) return SM_OK;
    if (!sm_yaml_is(map, SM_YAML_MAP))
        return sm_refuse_value(in, map,
                               "a mapping from axes to pixel sizes, such as {y: 0.5, x: 0.5}");
    map->unordered = true;
    image->size_count = map->count;
    SM_TRY(SM_NEW(in->arena, image->sizes, map->count, in->err));
    for (size_t i = 0; i < map->count; i++) {
        SM_TRY(sm_read_axis_key(in, map, i, &image->sizes[i].axis));
        SM_TRY(sm_read_real(in, &map->items[i], &image->sizes[i].size));
        if (!(image->sizes[i].size > 0 && image->sizes[i].size < 1e100))
            return sm_refuse_value(in, &map->items[i], "a positive size");
    }
    return SM_OK;
}

sm_status sm_read_multiscale(const sm_parser *in, sm_yaml *map, sm_output_spec *output)
{
    sm_multiscale_spec *image = &output->multiscale;
    sm_yaml *levels;
    if (!map) return SM_OK;
    SM_TRY(sm_read_keys(in, map, "multiscale"));
    if (output->append)
        return sm_refuse(in, map,
                         "multiscale does not go with append, as an image has no coordinates");
    if (!output->array)
        return sm_refuse(in, map, "multiscale describes the array, which array: false leaves out");
    image->where = map->place.where;
    SM_TRY(sm_require(in, map, "levels", "4", &levels));
    SM_TRY(sm_read_int(in, levels, 1, MOST_LEVELS, &image->levels));
    SM_TRY(sm_read_axes(in, sm_yaml_find(map, "axes"), &image->axes));
    const sm_yaml *unit = sm_yaml_find(map, "unit");
    if (unit && !*unit->text)
        return sm_refuse_value(in, unit, "a unit of length, such as micrometer");
    image->unit = unit ? unit->text : NULL;
    return read_sizes(in, sm_yaml_find(map, "scale"), image);
}
