/* output.arrays: which names of `compute` are stored, where and how. */
#include "job/read.h"

#include <string.h>

static sm_status add_name(const sm_parser *in, const char *name, const char ***names, size_t *count)
{
    SM_TRY(SM_PUSH(in->arena, *names, *count, in->err));
    (*names)[*count - 1] = name;
    return SM_OK;
}

/* Adds the names that a statement assigns to, with any repeats. */
static sm_status add_assigned(const sm_parser *in, const sm_statement *statement,
                              const char ***names, size_t *count)
{
    for (size_t t = 0; t < statement->target_count; t++) {
        const sm_expr *target = statement->targets[t].value;
        const size_t parts = target->kind == SM_EXPR_TUPLE ? target->count : 1;
        for (size_t i = 0; i < parts; i++)
            SM_TRY(add_name(in, (target->count ? target->items[i].value : target)->text, names,
                            count));
    }
    return SM_OK;
}

/* The names that the lines assign to and those of the inputs, with NULL after them. */
static sm_status list_defined(const sm_parser *in, const sm_spec *spec, const char ***names)
{
    size_t count = 0;
    *names = NULL;
    for (size_t i = spec->compute.count; i-- > 0;)
        SM_TRY(add_assigned(in, &spec->compute.statements[i], names, &count));
    for (size_t i = 0; i < spec->input_count; i++)
        SM_TRY(add_name(in, spec->inputs[i].name, names, &count));
    if (spec->has_input) SM_TRY(add_name(in, spec->input.name, names, &count));
    return add_name(in, NULL, names, &count);
}

static bool is_stored(const sm_output_spec *output, const char *name)
{
    for (size_t i = 0; i < output->array_count; i++)
        if (strcmp(output->arrays[i].name, name) == 0) return true;
    return false;
}

/* Two arrays cannot be in one place, nor one inside the other. */
static sm_status check_apart(const sm_parser *in, const sm_yaml *node, const sm_array_spec *a,
                             const sm_array_spec *b)
{
    const bool shorter = strlen(a->dataset) < strlen(b->dataset);
    const char *outer = shorter ? a->dataset : b->dataset,
               *inner = shorter ? b->dataset : a->dataset;
    const size_t bytes = strlen(outer);
    if (strcmp(a->path, b->path) != 0 || strncmp(outer, inner, bytes) != 0) return SM_OK;
    if (!inner[bytes])
        return sm_refuse(in, node,
                         "%s and %s would have the same destination; put {array} in output.dataset "
                         "or output.path, or give each its own dataset",
                         a->name, b->name);
    if (bytes && inner[bytes] != '/') return SM_OK;
    return sm_refuse(in, node,
                     "%s and %s cannot both be stored, as /%s would be inside the array /%s",
                     a->name, b->name, inner, outer);
}

/* `own` is the mapping of the array's own keys, or any other node that stands for the array. */
static sm_status add_array(const sm_parser *in, const sm_yaml *map, const sm_yaml *own,
                           const char *name, sm_spec *spec)
{
    sm_output_spec *output = &spec->output;
    if (output->array_count == SM_JOB_MAX_ARRAYS)
        return sm_refuse(in, own, "a job can store at most %d arrays", SM_JOB_MAX_ARRAYS);
    const sm_yaml *dataset = sm_yaml_find(own, "dataset");
    sm_yaml *type = sm_yaml_find(own, "dtype");
    sm_array_spec array = {.name = name,
                           .dataset = output->dataset,
                           .shards.kind = SM_GRID_NONE,
                           .compressor = output->compressor,
                           .attrs = output->attrs,
                           .where = own->place.where,
                           .dataset_where = dataset ? dataset->place.where : output->dataset_where,
                           .type_where = (type ? type : own)->place.where,
                           .compressor_where = output->compressor_where};
    bool per_file;
    SM_TRY(sm_read_dataset(in, dataset, &array.dataset));
    if (!dataset) dataset = sm_yaml_find(map, "dataset");
    SM_TRY(sm_check_fields(in, sm_yaml_find(map, "path"), dataset, spec, &per_file));
    if (output->array_count && per_file != output->per_file)
        return sm_refuse(in, own,
                         "{stem} and {parent} run the job once per file, so the names of both %s "
                         "and %s need one of them",
                         output->arrays[0].name, name);
    output->per_file = per_file;
    SM_TRY(sm_fill_array_field(in, name, output->path, &array.path));
    SM_TRY(sm_fill_array_field(in, name, array.dataset, &array.dataset));

    SM_TRY(sm_read_type(in, type, &array.type));
    SM_TRY(sm_read_grid(in, sm_yaml_find(own, "chunks"), &array.chunks));
    SM_TRY(sm_read_grid(in, sm_yaml_find(own, "shards"), &array.shards));
    SM_TRY(sm_read_compressor(in, sm_yaml_find(own, "compressor"), &array.compressor,
                              &array.compressor_where));
    SM_TRY(sm_read_attrs(in, sm_yaml_find(own, "attrs"), &array.attrs));
    SM_TRY(sm_check_storage(in, map, own, output->format));
    for (size_t i = 0; i < output->array_count; i++)
        SM_TRY(check_apart(in, dataset ? dataset : own, &output->arrays[i], &array));
    SM_TRY(SM_PUSH(in->arena, output->arrays, output->array_count, in->err));
    output->arrays[output->array_count - 1] = array;
    return SM_OK;
}

static sm_status add_last_line(const sm_parser *in, const sm_yaml *map, sm_spec *spec)
{
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = spec->compute.count; !count && i-- > 0;)
        SM_TRY(add_assigned(in, &spec->compute.statements[i], &names, &count));
    const sm_yaml no_keys = {.key = "", .text = "", .place = map->place};
    for (size_t i = 0; i < count; i++)
        if (!is_stored(&spec->output, names[i]))
            SM_TRY(add_array(in, map, &no_keys, names[i], spec));
    return SM_OK;
}

static sm_status check_name(const sm_parser *in, const sm_yaml *node, const char *name,
                            const char *const *defined, const sm_output_spec *output)
{
    const sm_phrase shown = sm_show_excerpt(name, strlen(name));
    if (is_stored(output, name))
        return sm_refuse(in, node, "\"%s\" is repeated in arrays; list it once", shown.text);
    for (size_t i = 0; defined[i]; i++)
        if (strcmp(defined[i], name) == 0) return SM_OK;
    if (strchr(name, ','))
        return sm_refuse(in, node, "several arrays need brackets, as in arrays: [%s]", shown.text);
    return sm_refuse(in, node, "no line of compute assigns to \"%s\"%s (its names: %s)", shown.text,
                     sm_show_nearest(defined, name).text, sm_show_words(defined).text);
}

/* A key of the output that every array replaces would be ignored. */
static sm_status check_reach(const sm_parser *in, const sm_yaml *map, const sm_yaml *arrays)
{
    static const char *const keys[] = {"dataset", "compressor"};
    for (size_t k = 0; k < SM_COUNT(keys); k++) {
        const sm_yaml *node = sm_yaml_find(map, keys[k]);
        size_t own = 0;
        while (own < arrays->count && sm_yaml_find(&arrays->items[own], keys[k])) own++;
        if (node && own == arrays->count)
            return sm_refuse(in, node, "%s reaches no array, as each has its own; remove it",
                             node->key);
    }
    return SM_OK;
}

sm_status sm_read_arrays(const sm_parser *in, const sm_yaml *map, sm_spec *spec)
{
    sm_yaml *arrays = sm_yaml_find(map, "arrays");
    if (!arrays) return add_last_line(in, map, spec);
    spec->output.arrays_where = arrays->place.where;
    const bool with_keys = arrays->kind == SM_YAML_MAP;
    size_t count = arrays->count;
    sm_yaml *items = with_keys ? arrays->items : sm_yaml_values(arrays, &count);
    if (!count) return sm_refuse_value(in, arrays, "at least one name");

    const char **defined;
    SM_TRY(list_defined(in, spec, &defined));
    for (size_t i = 0; i < count; i++) {
        sm_parser own = *in;
        const char *name = with_keys ? items[i].key : items[i].text;
        if (!*name)
            return sm_refuse_value(
                in, &items[i], "names such as [a, b], or a mapping such as {a: {dtype: f4}, b: }");
        SM_TRY(check_name(in, &items[i], name, defined, &spec->output));
        if (with_keys) {
            SM_TRY(sm_arena_print(in->arena, &own.subject, in->err, "output.arrays.%s", name));
            SM_TRY(sm_read_keys(&own, &items[i], "an array"));
        }
        SM_TRY(add_array(&own, map, &items[i], name, spec));
    }
    return with_keys ? check_reach(in, map, arrays) : SM_OK;
}
