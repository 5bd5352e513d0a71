/* The input section. */
#include "job/number.h"
#include "job/read.h"

#include <stdlib.h>
#include <string.h>

typedef sm_status name_reader(const sm_parser *in, const sm_yaml *node, const char **name);

static sm_status read_names(const sm_parser *in, sm_yaml *node, name_reader *read_name,
                            const char ***names, size_t *count)
{
    if (!node) return SM_OK;
    const sm_yaml *items = sm_yaml_values(node, count);
    if (*count == 0) return sm_refuse_value(in, node, "at least one name");
    SM_TRY(SM_NEW(in->arena, *names, *count, in->err));
    for (size_t i = 0; i < *count; i++) SM_TRY(read_name(in, &items[i], &(*names)[i]));
    return SM_OK;
}

static sm_status check_distinct(const sm_parser *in, const sm_yaml *node, const char **names,
                                size_t count)
{
    const char **sorted;
    if (count < 2) return SM_OK;
    SM_TRY(SM_NEW(in->arena, sorted, count, in->err));
    memcpy(sorted, names, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, sm_compare_strings);
    for (size_t i = 1; i < count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return sm_refuse(in, node, "\"%.200s\" is repeated in %s; list it once", sorted[i],
                             node->key);
    return SM_OK;
}

/* A number could not be told from the number of an axis. */
static sm_status read_dim(const sm_parser *in, const sm_yaml *node, const char **name)
{
    sm_number number;
    if (!*node->text || strchr(node->text, '/') || sm_number_parse(node->text, &number) ||
        sm_part_is_unusable(node->text, strlen(node->text)))
        return sm_refuse_value(in, node, "a dimension name (not a number, and without /)");
    *name = node->text;
    return SM_OK;
}

static sm_status check_source(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    static const char *const sources[] = {"files", "files_from", "generate"};
    const sm_yaml *source = NULL;
    for (size_t i = 0; i < SM_COUNT(sources); i++) {
        const sm_yaml *node = sm_yaml_find(map, sources[i]);
        if (node && source)
            return sm_refuse(in, node, "%s and %s (%s) cannot be used together; keep one of them",
                             node->key, source->key, source->place.where);
        if (node) source = node;
    }
    if (!source)
        return sm_refuse(in, map,
                         "input needs one of files, files_from and generate, as in files: data.h5");
    input->files_where = source->place.where;
    return SM_OK;
}

static sm_status check_meaningful(const sm_parser *in, const sm_yaml *map)
{
    static const struct {
        const char *key, *reason, *others[7];
    } exclusions[] = {
        {"generate",
         "reads no files",
         {"dataset", "decode", "stack_datasets", "combine", "raw", "attribute"}},
        {"raw", "reads bare values", {"dataset", "decode", "stack_datasets", "attribute"}},
        {"attribute", "is never packed", {"decode"}},
    };
    for (size_t i = 0; i < SM_COUNT(exclusions); i++) {
        if (!sm_yaml_find(map, exclusions[i].key)) continue;
        for (const char *const *other = exclusions[i].others; *other; other++) {
            const sm_yaml *node = sm_yaml_find(map, *other);
            if (node)
                return sm_refuse(in, node, "%s has no meaning with %s, which %s", node->key,
                                 exclusions[i].key, exclusions[i].reason);
        }
    }
    return SM_OK;
}

static sm_status read_datasets(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    sm_yaml *node = sm_yaml_find(map, "dataset");
    if (!node) return SM_OK;
    input->dataset_where = node->place.where;
    SM_TRY(read_names(in, node, sm_read_dataset, &input->datasets, &input->dataset_count));
    return check_distinct(in, node, input->datasets, input->dataset_count);
}

static sm_status read_dims(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    sm_yaml *node = sm_yaml_find(map, "dims");
    if (!node) return SM_OK;
    input->dims_where = node->place.where;
    if (node->kind != SM_YAML_LIST) return sm_refuse_value(in, node, "a list such as [time, x]");
    if (node->count > SM_MAX_DIMS)
        return sm_refuse(in, node, "dims has more names than the %d axes that an array can have",
                         SM_MAX_DIMS);
    if (input->generate && node->count != (size_t)input->generate->ndim)
        return sm_refuse(in, node, "dims must name all %d axes of the shape, but names %zu",
                         input->generate->ndim, node->count);
    SM_TRY(read_names(in, node, read_dim, &input->dims, &input->dim_count));
    return check_distinct(in, node, input->dims, input->dim_count);
}

static sm_status read_stacking(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    sm_yaml *node = sm_yaml_find(map, "stack_datasets");
    if (!node) return SM_OK;
    input->stack_datasets = true;
    if (sm_yaml_truth(node) >= 0)
        SM_TRY(sm_read_bool(in, node, &input->stack_datasets));
    else
        SM_TRY(read_dim(in, node, &input->dataset_dim));
    if (!input->stack_datasets || input->dataset_count) return SM_OK;
    return sm_refuse(in, node, "stack_datasets needs the arrays to stack, as in dataset: [u, v]");
}

static sm_status read_attribute(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    const sm_yaml *node = sm_yaml_find(map, "attribute");
    if (!node) return SM_OK;
    if (node->kind != SM_YAML_TEXT || node->null || !*node->text)
        return sm_refuse_value(in, node, "the name of an attribute");
    input->attribute = node->text;
    if (input->dataset_count <= 1 || input->stack_datasets) return SM_OK;
    return sm_refuse(in, node,
                     "attribute gives one array; name one dataset, or set stack_datasets");
}

static sm_status read_combine(const sm_parser *in, const sm_yaml *map, sm_input_spec *input)
{
    static const char *const ways[] = {"stack", "concat", NULL};
    sm_yaml *combine = sm_yaml_find(map, "combine"), *axis = sm_yaml_find(map, "axis");
    if (!combine && axis)
        return sm_refuse(in, axis,
                         "axis has no meaning without combine; add combine: concat or "
                         "combine: stack");
    if (!combine) return SM_OK;

    int way = 0;
    SM_TRY(sm_read_word(in, combine, ways, &way));
    input->combine = way == 0 ? SM_COMBINE_STACK : SM_COMBINE_CONCAT;
    if (input->combine == SM_COMBINE_CONCAT && !axis)
        return sm_refuse(in, combine, "concat needs the key \"axis\", as in axis: 0 or axis: time");
    input->axis.where = combine->place.where;
    return sm_read_axis(in, axis, &input->axis);
}

sm_status sm_read_input(const sm_parser *in, sm_yaml *map, sm_input_spec *input)
{
    *input =
        (sm_input_spec){.key = "input", .name = "x", .decode = true, .where = map->place.where};
    input->dataset_where = input->dims_where = input->where;
    SM_TRY(sm_read_keys(in, map, "input"));
    SM_TRY(check_source(in, map, input));
    SM_TRY(check_meaningful(in, map));
    SM_TRY(read_names(in, sm_yaml_find(map, "files"), sm_read_location, &input->files,
                      &input->file_count));
    SM_TRY(sm_read_path(in, sm_yaml_find(map, "files_from"), &input->files_from));
    SM_TRY(sm_read_generate(in, sm_yaml_find(map, "generate"), &input->generate));
    SM_TRY(sm_read_raw(in, sm_yaml_find(map, "raw"), &input->raw));
    SM_TRY(read_datasets(in, map, input));
    SM_TRY(read_dims(in, map, input));
    SM_TRY(sm_read_bool(in, sm_yaml_find(map, "decode"), &input->decode));
    SM_TRY(sm_read_selection(in, sm_yaml_find(map, "select"), &input->select));
    SM_TRY(sm_read_transpose(in, sm_yaml_find(map, "transpose"), &input->transpose));
    SM_TRY(read_stacking(in, map, input));
    SM_TRY(read_attribute(in, map, input));
    return read_combine(in, map, input);
}
