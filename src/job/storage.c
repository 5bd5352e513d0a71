/* How an array is stored: the chunks, shards and compressor of the output, or of one of its arrays.
 */
#include "base/checked.h"
#include "job/read.h"

#include <string.h>

static const sm_compressor compressor_defaults[] = {
    [SM_COMPRESS_NONE] = {.kind = SM_COMPRESS_NONE},
    [SM_COMPRESS_BLOSC] = {SM_COMPRESS_BLOSC, 5, SM_BLOSC_LZ4, SM_SHUFFLE_BYTE},
    [SM_COMPRESS_ZSTD] = {.kind = SM_COMPRESS_ZSTD, .level = 3},
    [SM_COMPRESS_GZIP] = {.kind = SM_COMPRESS_GZIP, .level = 4},
};

sm_compressor sm_default_compressor(sm_compression kind)
{
    return compressor_defaults[kind];
}

static sm_status read_level(const sm_parser *in, const sm_yaml *map, sm_compressor *compressor)
{
    sm_yaml *level = sm_yaml_find(map, "level"), *clevel = sm_yaml_find(map, "clevel");
    if (level && clevel)
        return sm_refuse(in, clevel, "clevel is another name for level (%s); keep one of them",
                         level->place.where);
    const bool zstd = compressor->kind == SM_COMPRESS_ZSTD;
    SM_TRY(
        sm_read_int(in, level ? level : clevel, zstd ? -7 : 0, zstd ? 22 : 9, &compressor->level));
    if (clevel) clevel->key = "level";
    return SM_OK;
}

static sm_status read_blosc(const sm_parser *in, const sm_yaml *map, sm_compressor *compressor)
{
    static const char *const shuffles[] = {"none", "byte", "bit", NULL};
    static const char *const names[] = {"lz4", "lz4hc", "blosclz", "zlib", "zstd", NULL};
    static const sm_blosc_codec codecs[] = {SM_BLOSC_LZ4, SM_BLOSC_LZ4HC, SM_BLOSC_BLOSCLZ,
                                            SM_BLOSC_ZLIB, SM_BLOSC_ZSTD};
    int codec = 0, shuffle = (int)compressor->shuffle;
    SM_TRY(sm_read_word(in, sm_yaml_find(map, "cname"), names, &codec));
    SM_TRY(sm_read_word(in, sm_yaml_find(map, "shuffle"), shuffles, &shuffle));
    compressor->codec = codecs[codec];
    compressor->shuffle = (sm_shuffle)shuffle;
    return SM_OK;
}

sm_status sm_read_compressor(const sm_parser *in, sm_yaml *node, sm_compressor *compressor,
                             const char **where)
{
    static const char *const names[] = {"none", "blosc", "zstd", "gzip", NULL};
    if (!node) return SM_OK;
    *where = node->place.where;
    sm_yaml *name = node;
    if (node->kind == SM_YAML_MAP) {
        SM_TRY(sm_read_keys(in, node, "compressor"));
        SM_TRY(sm_require(in, node, "name", "blosc", &name));
    }
    int kind = 0;
    SM_TRY(sm_read_word(in, name, names, &kind));
    *compressor = compressor_defaults[kind];
    if (name == node) return SM_OK;
    SM_TRY(sm_read_keys(in, node, names[kind]));
    SM_TRY(read_level(in, node, compressor));
    return kind == SM_COMPRESS_BLOSC ? read_blosc(in, node, compressor) : SM_OK;
}

static sm_status read_grid_length(const sm_parser *in, sm_yaml *node, int64_t *length)
{
    long double value = 0;
    SM_TRY(sm_read_whole(in, node, -1, SM_MAX_EXTENT, &value));
    if (value == 0) return sm_refuse_value(in, node, "a positive length, or -1 for the whole axis");
    *length = (int64_t)value;
    return SM_OK;
}

sm_status sm_read_grid(const sm_parser *in, sm_yaml *node, sm_grid_spec *grid)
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
    if (node->kind != SM_YAML_LIST && node->count == 0)
        return sm_refuse_value(in, node, "auto, none, a list like [100, -1] or a mapping by axis");
    SM_TRY(sm_check_axis_count(in, node, node->count));
    grid->kind = node->kind == SM_YAML_LIST ? SM_GRID_LIST : SM_GRID_BY_AXIS;
    grid->count = node->count;
    SM_TRY(SM_NEW(in->arena, grid->items, grid->count, in->err));
    for (size_t i = 0; i < grid->count; i++) {
        if (grid->kind == SM_GRID_BY_AXIS)
            SM_TRY(sm_read_axis_key(in, node, i, &grid->items[i].axis));
        SM_TRY(read_grid_length(in, &node->items[i], &grid->items[i].length));
    }
    return SM_OK;
}

static const sm_yaml *own_or_shared(const sm_yaml *output, const sm_yaml *own, const char *key)
{
    const sm_yaml *node = sm_yaml_find(own, key);
    return node ? node : sm_yaml_find(output, key);
}

static bool is_none(const sm_yaml *node)
{
    return strcmp(node->text, "none") == 0;
}

sm_status sm_check_storage(const sm_parser *in, const sm_yaml *output, const sm_yaml *own,
                           sm_format format)
{
    const sm_yaml *dataset = own_or_shared(output, own, "dataset");
    const bool at_root = dataset && !dataset->text[strspn(dataset->text, "/")];
    if (at_root && (format == SM_FORMAT_HDF5 || format == SM_FORMAT_NETCDF4))
        return sm_refuse(in, dataset, "only Zarr can hold an array at its root; give it a name");

    const sm_yaml *chunks = own_or_shared(output, own, "chunks");
    const sm_yaml *shards = own_or_shared(output, own, "shards");
    const bool sharded = shards && !is_none(shards);
    if (sharded && format != SM_FORMAT_NONE && format != SM_FORMAT_ZARR3)
        return sm_refuse(in, shards, "shards need the format zarr3, not %s",
                         sm_format_name(format));
    if (!chunks || !is_none(chunks)) return SM_OK;
    if (sharded || format == SM_FORMAT_ZARR2 || format == SM_FORMAT_ZARR3)
        return sm_refuse(in, chunks,
                         "chunks: none is a contiguous HDF5 dataset; Zarr and its shards need "
                         "chunks, and -1 takes a whole axis");

    const sm_yaml *compressor = own_or_shared(output, own, "compressor");
    if (!compressor) return SM_OK;
    const sm_yaml *name = sm_yaml_find(compressor, "name");
    if (is_none(name ? name : compressor)) return SM_OK;
    return sm_refuse(in, chunks, "a compressor (%s) needs chunks; use chunks: auto",
                     compressor->place.where);
}
