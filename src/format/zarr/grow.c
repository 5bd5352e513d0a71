/* Lengthens a stored Zarr array. Its last row of chunks is staged again with the new ones. Those
 * files hold the old values too, so each can take its place while the old shape is still in force.
 */
#include "base/access.h"
#include "codec/encoder.h"
#include "format/zarr/metadata.h"
#include "format/zarr/store.h"

#include <string.h>

/* In the staged array's folder: the stored metadata that it continues. */
static const char continued[] = ".continues";

static bool is_in_c_order(const sm_zarr_order *order, int ndim)
{
    for (int a = 0; a < ndim; a++)
        if (order->axes[a] != a) return false;
    return true;
}

static bool has_our_shards(const sm_zarr_meta *meta)
{
    const sm_zarr_level *level = meta->levels;
    return meta->depth == 1 && !level->index_at_start && !level->index_swapped &&
           level->wrapping.count == 0 && level->index_chain.count == 1 &&
           level->index_chain.stages->kind == SM_STAGE_CRC32C &&
           !level->index_chain.stages->at_start && is_in_c_order(&level->order, meta->info.ndim);
}

/* The options of the codec that is applied to a chunk last. */
static const json_t *last_options(const json_t *document)
{
    const json_t *options = json_object_get(document, "compressor");
    for (const json_t *list; (list = json_object_get(document, "codecs")); document = options)
        options = json_object_get(json_array_get(list, json_array_size(list) - 1), "configuration");
    return options;
}

static int option_within(const json_t *options, const char *key, int least, int most, int otherwise)
{
    const json_t *option = json_object_get(options, key);
    const json_int_t value = json_integer_value(option);
    return json_is_integer(option) && value >= least && value <= most ? (int)value : otherwise;
}

/* A Blosc chunk describes itself, so options that we lack may become others. */
static sm_compressor blosc_from(const json_t *options)
{
    static const sm_blosc_codec codecs[] = {SM_BLOSC_BLOSCLZ, SM_BLOSC_LZ4HC, SM_BLOSC_ZLIB,
                                            SM_BLOSC_ZSTD};
    const char *name = sm_json_get_string(json_object_get(options, "cname")),
               *shuffle = sm_json_get_string(json_object_get(options, "shuffle"));
    sm_compressor blosc = {SM_COMPRESS_BLOSC, option_within(options, "clevel", 0, 9, 5),
                           SM_BLOSC_LZ4,
                           (sm_shuffle)option_within(options, "shuffle", 0, 2, SM_SHUFFLE_BYTE)};
    for (size_t i = 0; i < SM_COUNT(codecs); i++)
        if (sm_same_text(name, sm_blosc_codec_name(codecs[i]))) blosc.codec = codecs[i];
    if (sm_same_text(shuffle, "noshuffle")) blosc.shuffle = SM_SHUFFLE_NONE;
    if (sm_same_text(shuffle, "bitshuffle")) blosc.shuffle = SM_SHUFFLE_BIT;
    return blosc;
}

static bool adopt_compressor(const sm_chain *chain, const json_t *options, sm_target *target)
{
    target->compressor = (sm_compressor){0};
    if (chain->count != 1) return chain->count == 0;
    const sm_stage_kind kind = chain->stages->kind;
    const int level = option_within(options, "level", -7, 22, 0);
    if (kind == SM_STAGE_BLOSC) target->compressor = blosc_from(options);
    if (kind == SM_STAGE_ZSTD)
        target->compressor = (sm_compressor){SM_COMPRESS_ZSTD, .level = level ? level : 3};
    if (kind == SM_STAGE_GZIP || kind == SM_STAGE_ZLIB)
        target->compressor =
            (sm_compressor){SM_COMPRESS_GZIP, .level = option_within(options, "level", 0, 9, 6)};
    target->growth.zlib = kind == SM_STAGE_ZLIB;
    return target->compressor.kind != SM_COMPRESS_NONE;
}

static bool adopt(const sm_zarr_meta *meta, const json_t *document, sm_target *target)
{
    const sm_array_info *info = &meta->info;
    const bool text = info->type == SM_TEXT;
    sm_growth *growth = &target->growth;
    growth->kind = SM_GROWTH_IN_PLACE;
    growth->key_prefix = info->files.prefix;
    growth->key_separator = info->files.separator;
    growth->utf32 = text && meta->dtype.text_form == SM_TEXT_UTF32;
    growth->text_bytes = meta->dtype.text_form == SM_TEXT_VARIABLE ? 0 : meta->dtype.item_bytes;
    target->sharded = meta->depth > 0;
    memcpy(target->chunk, info->chunk, sizeof target->chunk);
    memcpy(target->shard, info->files.shape, sizeof target->shard);
    return !meta->dtype.swapped && is_in_c_order(&meta->order, info->ndim) &&
           (meta->depth == 0 || (!text && has_our_shards(meta))) &&
           adopt_compressor(&meta->chain, last_options(document), target);
}

static sm_status load_array(const char *folder, sm_format format, json_t **document,
                            sm_zarr_meta *meta, sm_error *err)
{
    SM_TRY(sm_zarr_node_load(folder, sm_zarr_array_file(format), document, err));
    if (sm_zarr_meta_parse(*document, format == SM_FORMAT_ZARR3 ? 3 : 2, meta, err) == SM_OK)
        return SM_OK;
    sm_error_prefix(err, "%s", folder);
    return err->code;
}

sm_status sm_zarr_adopt(const char *path, sm_format format, sm_target *target, sm_error *err)
{
    sm_path folder;
    sm_zarr_meta meta;
    json_t *document = NULL;
    SM_TRY(sm_path_print(&folder, err, "%s/%s", path, target->name));
    if (format == SM_FORMAT_ZARR3 && sm_zarr_node_has(folder.text, ".zarray"))
        return sm_fail(err, SM_INVALID,
                       "%s has metadata of both Zarr versions, of which only one could be "
                       "lengthened; remove the other first",
                       folder.text);
    sm_status rc = load_array(folder.text, format, &document, &meta, err);
    if (rc == SM_OK && !adopt(&meta, document, target))
        rc = sm_fail(err, SM_INVALID,
                     "%s has codecs or an order of values that slabmill reads but cannot write; "
                     "copy the arrays with a job first, and append to the copy",
                     folder.text);
    json_decref(document);
    return rc;
}

/* An array's two folders. */
typedef struct {
    sm_path staged, stored;
    const char *file; /* of its metadata */
} folders;

static sm_status locate(const sm_output *output, const char *name, folders *f, sm_error *err)
{
    f->file = sm_zarr_array_file(output->format);
    SM_TRY(sm_path_print(&f->staged, err, "%s/%s", output->staged, name));
    return sm_path_print(&f->stored, err, "%s/%s", output->path, name);
}

static sm_status save(const folders *f, const char *file, const json_t *document, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/%s", f->staged.text, file));
    return sm_json_save(path.text, document, err);
}

static sm_status fail_changed(const folders *f, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s was changed while the job was running, and was left as it is",
                   f->stored.text);
}

/* Takes the reference to `object`, which may be NULL, and gives a new one or NULL. */
static json_t *with_changes(json_t *object, const sm_attrs *changes)
{
    if (!object) object = json_object();
    for (sm_attr *attr = changes->items; attr < changes->items + changes->count; attr++) {
        json_object_del(object, attr->name);
        if (attr->type == SM_TYPE_NONE ||
            json_object_update_new(object, sm_zarr_attrs_json(&(sm_attrs){attr, 1})) == 0)
            continue;
        json_decref(object);
        return NULL;
    }
    return object;
}

static sm_status stage_attrs(const folders *f, sm_format format, const sm_attrs *changes,
                             json_t *document, sm_error *err)
{
    json_t *attrs = json_incref(json_object_get(document, "attributes"));
    if (format == SM_FORMAT_ZARR3)
        return json_object_set_new(document, "attributes", with_changes(attrs, changes)) == 0
                   ? SM_OK
                   : sm_fail_memory(err);
    json_decref(attrs);
    SM_TRY(sm_zarr_node_load(f->stored.text, ".zattrs", &attrs, err));
    attrs = with_changes(attrs, changes);
    const sm_status rc = attrs ? save(f, ".zattrs", attrs, err) : sm_fail_memory(err);
    json_decref(attrs);
    return rc;
}

sm_status sm_zarr_define_growth(const sm_output *output, const sm_target *target, sm_error *err)
{
    const sm_growth *growth = &target->growth;
    folders f;
    sm_zarr_meta meta;
    json_t *document = NULL;
    SM_TRY(locate(output, target->name, &f, err));
    sm_status rc = load_array(f.stored.text, output->format, &document, &meta, err);
    if (rc == SM_OK && meta.info.shape[growth->axis] != growth->stored_length)
        rc = fail_changed(&f, err);
    if (rc == SM_OK) rc = save(&f, continued, document, err);
    if (rc == SM_OK) rc = stage_attrs(&f, output->format, &growth->changes, document, err);
    if (rc == SM_OK &&
        json_array_set_new(json_object_get(document, "shape"), (size_t)growth->axis,
                           json_integer((json_int_t)sm_target_extent(target, growth->axis))) != 0)
        rc = sm_fail_memory(err);
    if (rc == SM_OK) rc = save(&f, f.file, document, err);
    json_decref(document);
    return rc;
}

bool sm_zarr_is_growth(const sm_output *output, const char *name)
{
    folders f;
    sm_error ignored;
    return locate(output, name, &f, &ignored) == SM_OK &&
           sm_zarr_node_has(f.staged.text, continued);
}

/* The staged metadata is the last to go. */
static bool is_published(const folders *f)
{
    return !sm_zarr_node_has(f->staged.text, f->file);
}

sm_status sm_zarr_check_growth(const sm_output *output, const char *name, sm_error *err)
{
    folders f;
    json_t *then = NULL, *now = NULL;
    SM_TRY(locate(output, name, &f, err));
    if (is_published(&f)) return SM_OK;
    sm_status rc = sm_zarr_node_load(f.staged.text, continued, &then, err);
    if (rc == SM_OK) rc = sm_zarr_node_load(f.stored.text, f.file, &now, err);
    if (rc == SM_OK && !json_equal(then, now)) rc = fail_changed(&f, err);
    json_decref(then);
    json_decref(now);
    return rc;
}

/* Moves a chunk's file, or a folder of them, into the folder `user`. */
static sm_status merge(void *user, const char *from, const char *name, sm_error *err)
{
    sm_path to;
    if (*name == '.' || strcmp(name, "zarr.json") == 0) return SM_OK;
    SM_TRY(sm_path_print(&to, err, "%s/%s", (const char *)user, name));
    return sm_path_is_folder(from) && sm_path_is_folder(to.text)
               ? sm_folder_each(from, merge, to.text, err)
               : sm_file_rename(from, to.text, err);
}

sm_status sm_zarr_move_chunks(const sm_output *output, const char *name, sm_error *err)
{
    folders f;
    SM_TRY(locate(output, name, &f, err));
    if (is_published(&f)) return SM_OK;
    SM_TRY(sm_access_copy_tree(f.stored.text, f.staged.text, f.file, output->notes, err));
    SM_TRY(sm_folder_each(f.staged.text, merge, f.stored.text, err));
    return sm_tree_sync(f.stored.text, err);
}

sm_status sm_zarr_move_metadata(const sm_output *output, const char *name, sm_error *err)
{
    folders f;
    SM_TRY(locate(output, name, &f, err));
    const char *const files[] = {".zattrs", f.file};
    for (size_t i = 0; i < SM_COUNT(files); i++) {
        sm_path from, to;
        SM_TRY(sm_path_print(&from, err, "%s/%s", f.staged.text, files[i]));
        SM_TRY(sm_path_print(&to, err, "%s/%s", f.stored.text, files[i]));
        if (sm_path_exists(from.text)) SM_TRY(sm_file_rename(from.text, to.text, err));
    }
    return sm_file_sync(f.stored.text, err);
}
