/* The output section, and what it requires of the rest of the job. */
#include "base/checked.h"
#include "job/read.h"

#include <string.h>

static const sm_compressor compressor_defaults[] = {
    [SM_COMPRESS_NONE] = {.kind = SM_COMPRESS_NONE},
    [SM_COMPRESS_BLOSC] = {SM_COMPRESS_BLOSC, 5, SM_BLOSC_LZ4, SM_SHUFFLE_BYTE},
    [SM_COMPRESS_ZSTD] = {.kind = SM_COMPRESS_ZSTD, .level = 3},
    [SM_COMPRESS_GZIP] = {.kind = SM_COMPRESS_GZIP, .level = 4},
};

static sm_status read_level(const sm_parser *in, const sm_node *map, sm_compressor *compressor)
{
    sm_node *level = sm_node_find(map, "level"), *clevel = sm_node_find(map, "clevel");
    if (level && clevel)
        return sm_refuse(in, clevel, "clevel is another name for level (%s); keep one of them",
                         level->place.where);
    const bool zstd = compressor->kind == SM_COMPRESS_ZSTD;
    SM_TRY(
        sm_read_int(in, level ? level : clevel, zstd ? -7 : 0, zstd ? 22 : 9, &compressor->level));
    if (clevel) clevel->key = "level";
    return SM_OK;
}

static sm_status read_blosc(const sm_parser *in, const sm_node *map, sm_compressor *compressor)
{
    static const char *const shuffles[] = {"none", "byte", "bit", NULL};
    static const char *const names[] = {"lz4", "lz4hc", "blosclz", "zlib", "zstd", NULL};
    static const sm_blosc_codec codecs[] = {SM_BLOSC_LZ4, SM_BLOSC_LZ4HC, SM_BLOSC_BLOSCLZ,
                                            SM_BLOSC_ZLIB, SM_BLOSC_ZSTD};
    int codec = 0, shuffle = (int)compressor->shuffle;
    SM_TRY(sm_read_word(in, sm_node_find(map, "cname"), names, &codec));
    SM_TRY(sm_read_word(in, sm_node_find(map, "shuffle"), shuffles, &shuffle));
    compressor->codec = codecs[codec];
    compressor->shuffle = (sm_shuffle)shuffle;
    return SM_OK;
}

static sm_status read_compressor(const sm_parser *in, sm_node *node, sm_output_spec *output)
{
    static const char *const names[] = {"none", "blosc", "zstd", "gzip", NULL};
    if (!node) return SM_OK;
    output->compressor_where = node->place.where;
    sm_node *name = node;
    if (node->kind == SM_NODE_MAP) {
        SM_TRY(sm_read_keys(in, node, "compressor"));
        SM_TRY(sm_require(in, node, "name", "blosc", &name));
    }
    int kind = 0;
    SM_TRY(sm_read_word(in, name, names, &kind));
    output->compressor = compressor_defaults[kind];
    if (name == node) return SM_OK;
    SM_TRY(sm_read_keys(in, node, names[kind]));
    SM_TRY(read_level(in, node, &output->compressor));
    return kind == SM_COMPRESS_BLOSC ? read_blosc(in, node, &output->compressor) : SM_OK;
}

static sm_status read_grid_length(const sm_parser *in, sm_node *node, int64_t *length)
{
    long double value = 0;
    SM_TRY(sm_read_whole(in, node, -1, SM_MAX_EXTENT, &value));
    if (value == 0) return sm_refuse_value(in, node, "a positive length, or -1 for the whole axis");
    *length = (int64_t)value;
    return SM_OK;
}

static sm_status read_grid(const sm_parser *in, sm_node *node, sm_grid_spec *grid)
{
    static const char *const words[] = {"auto", "none", NULL};
    if (!node) return SM_OK;
    grid->where = node->place.where;
    const int word = sm_word_find(words, node->text);
    if (word >= 0) {
        grid->kind = word == 0 ? SM_GRID_AUTO : SM_GRID_NONE;
        node->text = words[word];
        return SM_OK;
    }
    if (node->kind != SM_NODE_LIST && node->count == 0)
        return sm_refuse_value(in, node, "auto, none, a list like [100, -1] or a mapping by axis");
    SM_TRY(sm_check_axis_count(in, node, node->count));
    grid->kind = node->kind == SM_NODE_LIST ? SM_GRID_LIST : SM_GRID_BY_AXIS;
    grid->count = node->count;
    SM_TRY(SM_NEW(in->arena, grid->items, grid->count, in->err));
    for (size_t i = 0; i < grid->count; i++) {
        if (grid->kind == SM_GRID_BY_AXIS)
            SM_TRY(sm_read_axis_key(in, node, i, &grid->items[i].axis));
        SM_TRY(read_grid_length(in, &node->items[i], &grid->items[i].length));
    }
    return SM_OK;
}

static sm_status read_format(const sm_parser *in, sm_node *node, sm_format *format)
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

/* Checks that the fields in the names give every result a destination of its own. */
static sm_status check_fields(const sm_parser *in, const sm_node *node, const sm_input_spec *input,
                              unsigned fields)
{
    const bool per_file = fields & (SM_FIELD_STEM | SM_FIELD_PARENT);
    if (per_file && input->generate)
        return sm_refuse(in, node, "{stem} and {parent} name an input file, and generate has none");
    if (per_file && input->combine != SM_COMBINE_NONE)
        return sm_refuse(in, node,
                         "{stem} and {parent} run the job once per file, so there is nothing to "
                         "combine; remove them, or remove input.combine");
    if (input->dataset_count > 1 && !input->stack_datasets && !(fields & SM_FIELD_NAME))
        return sm_refuse(in, node,
                         "the %zu input datasets would have the same destination; put {name} in "
                         "output.dataset or output.path, or set input.stack_datasets",
                         input->dataset_count);
    return SM_OK;
}

static sm_status read_destination(const sm_parser *in, const sm_node *map, sm_spec *spec)
{
    sm_output_spec *output = &spec->output;
    sm_node *path, *dataset = sm_node_find(map, "dataset");
    unsigned path_fields = 0, dataset_fields = dataset ? 0 : SM_FIELD_NAME;
    SM_TRY(sm_require(in, map, "path", "result.zarr", &path));
    SM_TRY(sm_read_path(in, path, &output->path));
    SM_TRY(sm_read_template(in, path, &path_fields));
    SM_TRY(sm_read_dataset(in, dataset, &output->dataset));
    SM_TRY(sm_read_template(in, dataset, &dataset_fields));

    int bytes = (int)strlen(path->text);
    while (bytes > 1 && path->text[bytes - 1] == '/') bytes--;
    SM_TRY(sm_arena_print(in->arena, &path->text, in->err, "%.*s", bytes, path->text));
    output->path = path->text;
    output->path_where = path->place.where;
    if (dataset) output->dataset_where = dataset->place.where;

    const unsigned fields = path_fields | dataset_fields;
    output->per_file = fields & (SM_FIELD_STEM | SM_FIELD_PARENT);
    const bool blame_path = !dataset || path_fields & (SM_FIELD_STEM | SM_FIELD_PARENT);
    return check_fields(in, blame_path ? path : dataset, &spec->input, fields);
}

static sm_status check_root(const sm_parser *in, const sm_node *map, const sm_spec *spec)
{
    const sm_node *dataset = sm_node_find(map, "dataset");
    const sm_format format = spec->output.format;
    if (!dataset || *spec->output.dataset) return SM_OK;
    if (spec->stat_count || !spec->output.array)
        return sm_refuse(in, dataset,
                         "an array at the root of a store can have no statistics beside it; give "
                         "the dataset a name");
    if (format == SM_FORMAT_HDF5 || format == SM_FORMAT_NETCDF4)
        return sm_refuse(in, dataset, "only Zarr can hold an array at its root; give it a name");
    return SM_OK;
}

static sm_status check_without_array(const sm_parser *in, const sm_node *map, const sm_spec *spec)
{
    static const char *const array_keys[] = {"dtype", "chunks", "shards"};
    const sm_node *array = sm_node_find(map, "array");
    if (!array || spec->output.array) return SM_OK;
    if (!spec->stat_count)
        return sm_refuse(in, array,
                         "with array: false and no statistics, nothing would be written");
    for (size_t i = 0; i < SM_COUNT(array_keys); i++) {
        const sm_node *node = sm_node_find(map, array_keys[i]);
        if (node && strcmp(node->text, "auto") != 0 && strcmp(node->text, "none") != 0)
            return sm_refuse(in, node, "%s describes the array, which array: false leaves out",
                             node->key);
    }
    return SM_OK;
}

static sm_status check_layout(const sm_parser *in, const sm_node *map, const sm_output_spec *output)
{
    const sm_node *chunks = sm_node_find(map, "chunks"), *shards = sm_node_find(map, "shards");
    const sm_format format = output->format;
    const bool sharded = shards && output->shards.kind != SM_GRID_NONE;
    if (sharded && format != SM_FORMAT_NONE && format != SM_FORMAT_ZARR3)
        return sm_refuse(in, shards, "shards need the format zarr3, not %s",
                         sm_format_name(format));
    if (!chunks || output->chunks.kind != SM_GRID_NONE) return SM_OK;
    if (sharded || format == SM_FORMAT_ZARR2 || format == SM_FORMAT_ZARR3)
        return sm_refuse(in, chunks,
                         "chunks: none is a contiguous HDF5 dataset; Zarr and its shards need "
                         "chunks, and -1 takes a whole axis");
    if (output->compressor_where && output->compressor.kind != SM_COMPRESS_NONE)
        return sm_refuse(in, chunks, "a compressor (%s) needs chunks; use chunks: auto",
                         output->compressor_where);
    return SM_OK;
}

sm_status sm_read_output(const sm_parser *in, sm_node *map, sm_spec *spec)
{
    sm_output_spec *output = &spec->output;
    *output = (sm_output_spec){.dataset = "{name}",
                               .array = true,
                               .shards.kind = SM_GRID_NONE,
                               .compressor = compressor_defaults[SM_COMPRESS_BLOSC],
                               .where = map->place.where,
                               .dataset_where = map->place.where};
    SM_TRY(sm_read_keys(in, map, "output"));
    sm_node *type = sm_node_find(map, "dtype");
    output->type_where = (type ? type : map)->place.where;
    SM_TRY(read_destination(in, map, spec));
    SM_TRY(read_format(in, sm_node_find(map, "format"), &output->format));
    SM_TRY(sm_read_bool(in, sm_node_find(map, "array"), &output->array));
    SM_TRY(sm_read_bool(in, sm_node_find(map, "overwrite"), &output->overwrite));
    SM_TRY(sm_read_type(in, type, &output->type));
    SM_TRY(read_grid(in, sm_node_find(map, "chunks"), &output->chunks));
    SM_TRY(read_grid(in, sm_node_find(map, "shards"), &output->shards));
    SM_TRY(read_compressor(in, sm_node_find(map, "compressor"), output));
    SM_TRY(check_root(in, map, spec));
    SM_TRY(check_without_array(in, map, spec));
    return check_layout(in, map, output);
}
