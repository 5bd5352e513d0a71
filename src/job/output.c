/* The output section, and what it requires of the rest of the job. */
#include "base/file.h"
#include "job/read.h"

#include <string.h>

static sm_status read_format(const sm_parser *in, sm_yaml *node, sm_format *format)
{
    static const sm_format formats[] = {SM_FORMAT_ZARR3, SM_FORMAT_ZARR2, SM_FORMAT_HDF5,
                                        SM_FORMAT_NETCDF4};
    if (!node) return SM_OK;
    const char *names[SM_COUNT(formats) + 1] = {0};
    for (size_t i = 0; i < SM_COUNT(formats); i++) names[i] = sm_format_name(formats[i]);
    int index = 0;
    SM_TRY(sm_read_word(in, node, names, &index));
    *format = formats[index];
    return SM_OK;
}

static sm_status read_destination(const sm_parser *in, const sm_yaml *map, sm_spec *spec)
{
    sm_output_spec *output = &spec->output;
    sm_yaml *path, *dataset = sm_yaml_find(map, "dataset");
    SM_TRY(sm_require(in, map, "path", "result.zarr", &path));
    SM_TRY(sm_read_location(in, path, &output->path));
    if (sm_is_address(path->text) && path->text[0] != 's')
        return sm_refuse(in, path, "of object stores, only s3:// can be written to");
    SM_TRY(sm_read_dataset(in, dataset, &output->dataset));

    int bytes = (int)strlen(path->text);
    while (bytes > 1 && path->text[bytes - 1] == '/') bytes--;
    SM_TRY(sm_arena_print(in->arena, &path->text, in->err, "%.*s", bytes, path->text));
    output->path = path->text;
    output->path_where = path->place.where;
    if (dataset) output->dataset_where = dataset->place.where;
    return spec->compute.where ? SM_OK
                               : sm_check_fields(in, path, dataset, spec, &output->per_file);
}

static sm_status check_root(const sm_parser *in, const sm_yaml *map, const sm_spec *spec)
{
    const sm_yaml *dataset = sm_yaml_find(map, "dataset");
    if (!dataset || *spec->output.dataset) return SM_OK;
    if (spec->stat_count || !spec->output.array)
        return sm_refuse(in, dataset,
                         "an array at the root of a store can have no statistics beside it; give "
                         "the dataset a name");
    return SM_OK;
}

static sm_status check_without_array(const sm_parser *in, const sm_yaml *map, const sm_spec *spec)
{
    static const char *const array_keys[] = {"dtype", "chunks", "shards", "attrs"};
    const sm_yaml *array = sm_yaml_find(map, "array");
    if (!array || spec->output.array) return SM_OK;
    if (!spec->stat_count)
        return sm_refuse(in, array,
                         "with array: false and no statistics, nothing would be written");
    for (size_t i = 0; i < SM_COUNT(array_keys); i++) {
        const sm_yaml *node = sm_yaml_find(map, array_keys[i]);
        if (node && strcmp(node->text, "auto") != 0 && strcmp(node->text, "none") != 0)
            return sm_refuse(in, node, "%s describes the array, which array: false leaves out",
                             node->key);
    }
    return SM_OK;
}

static sm_status check_with_compute(const sm_parser *in, const sm_yaml *map, const sm_spec *spec)
{
    const sm_yaml *array = sm_yaml_find(map, "array"), *arrays = sm_yaml_find(map, "arrays");
    if (array && spec->compute.where)
        return sm_refuse(
            in, array,
            "array does not go with compute (%s); list the names to store, as in arrays: [a, b]",
            spec->compute.where);
    if (arrays && !spec->compute.where)
        return sm_refuse(in, arrays,
                         "arrays lists the names of compute to store, and the job has no compute; "
                         "dataset names its one array");
    return SM_OK;
}

static sm_status read_append(const sm_parser *in, const sm_yaml *map, sm_output_spec *output)
{
    sm_yaml *node = sm_yaml_find(map, "append");
    sm_axis_ref axis = {0};
    if (!node) return SM_OK;
    SM_TRY(sm_read_axis(in, node, &axis));
    if (!axis.name)
        return sm_refuse_value(in, node, "the name of an axis that has a coordinate, such as time");
    if (output->overwrite)
        return sm_refuse(
            in, node, "append keeps the stored arrays, and overwrite replaces them; leave one out");
    output->append = axis.name;
    output->append_where = node->place.where;
    return SM_OK;
}

sm_status sm_read_output(const sm_parser *in, sm_yaml *map, sm_spec *spec)
{
    sm_output_spec *output = &spec->output;
    *output = (sm_output_spec){.dataset = spec->compute.where ? "{array}" : "{name}",
                               .array = true,
                               .shards.kind = SM_GRID_NONE,
                               .compressor = sm_default_compressor(SM_COMPRESS_BLOSC),
                               .where = map->place.where,
                               .dataset_where = map->place.where};
    SM_TRY(sm_read_keys(in, map, "output"));
    sm_yaml *type = sm_yaml_find(map, "dtype");
    output->type_where = (type ? type : map)->place.where;
    SM_TRY(check_with_compute(in, map, spec));
    SM_TRY(read_destination(in, map, spec));
    SM_TRY(read_format(in, sm_yaml_find(map, "format"), &output->format));
    SM_TRY(sm_read_bool(in, sm_yaml_find(map, "array"), &output->array));
    SM_TRY(sm_read_bool(in, sm_yaml_find(map, "overwrite"), &output->overwrite));
    SM_TRY(read_append(in, map, output));
    SM_TRY(sm_read_multiscale(in, sm_yaml_find(map, "multiscale"), output));
    SM_TRY(sm_read_type(in, type, &output->type));
    SM_TRY(sm_read_grid(in, sm_yaml_find(map, "chunks"), &output->chunks));
    SM_TRY(sm_read_grid(in, sm_yaml_find(map, "shards"), &output->shards));
    SM_TRY(sm_read_compressor(in, sm_yaml_find(map, "compressor"), &output->compressor,
                              &output->compressor_where));
    SM_TRY(sm_read_attrs(in, sm_yaml_find(map, "attrs"), &output->attrs));
    if (spec->compute.where) return sm_read_arrays(in, map, spec);
    SM_TRY(check_root(in, map, spec));
    SM_TRY(check_without_array(in, map, spec));
    return sm_check_storage(in, map, map, output->format);
}
