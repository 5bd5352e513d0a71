/* The statistics section. */
#include "job/read.h"

#include <string.h>

/* Without `op` the name is a keyword, and is stored in lower case like any other. */
static sm_status read_operation(const sm_parser *in, sm_yaml *map, sm_stat_kind *kind)
{
    const char *const *names = sm_section_keys("statistics");
    sm_yaml *op = sm_yaml_find(map, "op");
    int index = sm_word_find(names, map->key);
    SM_TRY(sm_read_word(in, op, names, &index));
    if (index < 0)
        return sm_refuse(in, map,
                         "unknown statistic \"%s\"%s (valid keys: %s); a name of your own needs an "
                         "op, as in {op: mean}",
                         map->key, sm_show_nearest(names, map->key).text,
                         sm_show_words(names).text);
    if (!op) map->key = names[index];
    *kind = (sm_stat_kind)index;
    return sm_read_keys(in, map, names[index]);
}

static sm_status read_statistic(const sm_parser *in, sm_yaml *map, sm_stat_spec *stat)
{
    if (strchr(map->key, '/') || sm_part_is_unusable(map->key, strlen(map->key)))
        return sm_refuse(in, map,
                         "a statistic cannot be called \"%s\"; its name ends the name of an array, "
                         "so it cannot hold / or be only dots",
                         map->key);
    const sm_yaml *op = map->kind == SM_YAML_MAP ? sm_yaml_find(map, "op") : NULL;
    SM_TRY(sm_refuse_for_compute(in, op ? op : map, "statistic", op ? op->text : map->key));
    SM_TRY(sm_read_keys(in, map, "a statistic"));
    SM_TRY(read_operation(in, map, &stat->kind));
    stat->op = sm_section_keys("statistics")[stat->kind];
    stat->name = map->key;
    stat->where = map->place.where;
    stat->axes = (sm_axis_list){.all = true, .where = stat->where};
    stat->ddof = stat->kind == SM_STAT_COV;

    sm_yaml *axis = sm_yaml_find(map, "axis");
    if (stat->kind == SM_STAT_CORRCOEF || stat->kind == SM_STAT_COV)
        SM_TRY(sm_require(in, map, "axis", "1", &axis));
    SM_TRY(sm_read_axes(in, axis, &stat->axes));
    SM_TRY(sm_read_bool(in, sm_yaml_find(map, "skipna"), &stat->skipna));
    return sm_read_nonnegative(in, sm_yaml_find(map, "ddof"), &stat->ddof);
}

sm_status sm_read_statistics(const sm_parser *in, sm_yaml *map, sm_spec *spec)
{
    if (!map) return SM_OK;
    if (!sm_yaml_is(map, SM_YAML_MAP))
        return sm_refuse_value(in, map, "a mapping such as {mean: {axis: 1}}, without \"- \"");
    if (map->count > SM_JOB_MAX_STATS)
        return sm_refuse(in, map, "a job can have at most %d statistics, not %zu", SM_JOB_MAX_STATS,
                         map->count);
    spec->stat_count = map->count;
    SM_TRY(SM_NEW(in->arena, spec->stats, map->count, in->err));
    for (size_t i = 0; i < map->count; i++) {
        sm_yaml *item = &map->items[i];
        SM_TRY(read_statistic(in, item, &spec->stats[i]));
        for (size_t j = 0; j < i; j++)
            if (strcmp(map->items[j].key, item->key) == 0)
                return sm_refuse(in, item,
                                 "the statistic \"%s\" is repeated (first at %s); give one of them "
                                 "another name and an op",
                                 item->key, map->items[j].place.where);
    }
    return SM_OK;
}
