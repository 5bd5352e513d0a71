/* From Zarr's codecs to chains of our stages, axis orders and levels of sharding. */
#include "format/zarr/metadata.h"

#include <string.h>

/* An index takes 16 bytes an entry, and is held whole. */
#define MOST_SHARD_ENTRIES (UINT64_C(1) << 26)

typedef struct {
    const char *name; /* without "numcodecs." */
    const json_t *options;
} codec;

static const json_t *option(const codec *from, const char *key)
{
    return json_object_get(from->options, key);
}

static const char *option_text(const codec *from, const char *key)
{
    return sm_json_get_string(option(from, key));
}

static bool is(const codec *from, const char *name)
{
    return strcmp(from->name, name) == 0;
}

static sm_status unknown(const codec *from, sm_error *err)
{
    return sm_fail(err, SM_INVALID, "it uses the codec '%.60s', which slabmill does not have",
                   from->name);
}

static sm_status misused(const codec *from, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "its codec '%.60s' has options, or a place among the codecs, that slabmill "
                   "cannot read",
                   from->name);
}

static void show(const codec *from, sm_phrase *phrase)
{
    const json_t *level = option(from, is(from, "blosc") ? "clevel" : "level");
    sm_phrase_append(phrase, "%s%s", phrase->text[0] ? ", " : "", from->name);
    if (option_text(from, "cname")) sm_phrase_append(phrase, " %s", option_text(from, "cname"));
    if (json_integer_value(level) != 0)
        sm_phrase_append(phrase, " %" JSON_INTEGER_FORMAT, json_integer_value(level));
}

static bool option_type(const codec *from, const char *key, sm_stage_type usual,
                        sm_stage_type *type)
{
    const char *spelling = option_text(from, key);
    *type = usual;
    if (spelling && sm_type_named(spelling) != SM_TYPE_NONE) {
        *type = (sm_stage_type){sm_type_named(spelling), false};
    } else if (spelling) {
        const sm_dtype dtype = sm_dtype_parse(spelling);
        *type = (sm_stage_type){dtype.type, dtype.swapped};
    }
    return type->type >= SM_BOOL && type->type <= SM_FLOAT64;
}

/* Gives false for an option that is there, but is no value of `type`. */
static bool option_value(const codec *from, const char *key, sm_type type, long double *number)
{
    unsigned char value[SM_MAX_ITEM_BYTES];
    if (!option(from, key)) return true;
    if (!sm_zarr_parse_value(option(from, key), type, value)) return false;
    *number = sm_value_get(type, value);
    return true;
}

/* The place of a text option among `choices`: 0 if it is left out, and -1 if it is none of them. */
static int option_choice(const codec *from, const char *key, const char *const *choices, int count)
{
    if (!option(from, key) || json_is_null(option(from, key))) return 0;
    while (count-- > 0)
        if (choices[count] && sm_same_text(option_text(from, key), choices[count])) break;
    return count;
}

static bool configure_rescale(const codec *from, sm_stage_type current, sm_stage *stage)
{
    stage->plain = stage->stored = current;
    stage->scale = 1;
    return current.type > SM_BOOL && current.type <= SM_FLOAT64 &&
           option_value(from, "scale", current.type, &stage->scale) &&
           option_value(from, "offset", current.type, &stage->offset) && stage->scale != 0;
}

static bool configure_conversion(const codec *from, sm_stage_type current, sm_stage *stage)
{
    static const char *const roundings[] = {[SM_ROUND_EVEN] = "nearest-even",
                                            [SM_ROUND_TO_ZERO] = "towards-zero",
                                            [SM_ROUND_UP] = "towards-positive",
                                            [SM_ROUND_DOWN] = "towards-negative",
                                            [SM_ROUND_AWAY] = "nearest-away"};
    static const char *const overflows[] = {
        [SM_OVERFLOW_CLAMPS] = "clamp", [SM_OVERFLOW_WRAPS] = "wrap"};
    const int rounding = option_choice(from, "rounding", roundings, SM_COUNT(roundings)),
              overflow = option_choice(from, "out_of_range", overflows, SM_COUNT(overflows));
    const json_t *pairs = json_object_get(option(from, "scalar_map"), "decode");
    stage->plain = current;
    if (current.type <= SM_BOOL || current.type > SM_FLOAT64 || rounding < 0 || overflow < 0 ||
        !option_type(from, "data_type", (sm_stage_type){0}, &stage->stored) ||
        (pairs && !json_is_array(pairs)) || json_array_size(pairs) > SM_MAX_MAPPED_VALUES)
        return false;

    sm_conversion *how = &stage->conversion;
    *how = (sm_conversion){(sm_rounding)rounding, (sm_overflow)overflow,
                           .mapped_count = (int)json_array_size(pairs)};
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        if (!sm_zarr_parse_value(json_array_get(pair, 0), stage->stored.type,
                                 &how->mapped[i].stored) ||
            !sm_zarr_parse_value(json_array_get(pair, 1), current.type, &how->mapped[i].plain))
            return false;
    }
    return true;
}

/* netCDF-C quotes numbers, and writes 0 for the size of the array's type. */
static bool configure_shuffle(const codec *from, sm_stage_type current, sm_stage *stage)
{
    long double bytes = 4;
    if (!option_value(from, "elementsize", SM_UINT32, &bytes)) return false;
    if (bytes == 0 && sm_type_is_number(current.type))
        bytes = (long double)sm_type_bytes(current.type);
    stage->item_bytes = bytes < 1 ? 1 : (uint32_t)bytes;
    return true;
}

/* `current` is the type of the values that the stage is given. */
static bool configure_values(const codec *from, sm_stage_type current, sm_stage *stage)
{
    const bool cast = is(from, "astype");
    if (!option_type(from, cast ? "decode_dtype" : "dtype", current, &stage->plain) ||
        !option_type(from, cast ? "encode_dtype" : "astype", stage->plain, &stage->stored))
        return false;
    return stage->kind != SM_STAGE_SCALE_OFFSET ||
           (option(from, "scale") && option_value(from, "scale", SM_FLOAT64, &stage->scale) &&
            option(from, "offset") && option_value(from, "offset", SM_FLOAT64, &stage->offset));
}

static bool configure(const codec *from, sm_stage_type current, sm_stage *stage)
{
    const char *location = option_text(from, "location");
    switch (stage->kind) {
    case SM_STAGE_BLOSC:
        (void)sm_zarr_parse_value(option(from, "blocksize"), SM_UINT64, &stage->block_bytes);
        return true;
    case SM_STAGE_LZMA: return json_integer_value(option(from, "format")) != 3; /* raw */
    case SM_STAGE_SHUFFLE: return configure_shuffle(from, current, stage);
    case SM_STAGE_RESCALE: return configure_rescale(from, current, stage);
    case SM_STAGE_CONVERT: return configure_conversion(from, current, stage);
    case SM_STAGE_LOOKUP3:
        return (!option(from, "prefix") || json_is_null(option(from, "prefix"))) &&
               (!option(from, "initval") ||
                sm_zarr_parse_value(option(from, "initval"), SM_UINT32, &stage->seed));
    case SM_STAGE_CRC32C: stage->at_start = sm_same_text(location, "start"); return true;
    case SM_STAGE_CRC32:
    case SM_STAGE_ADLER32: stage->at_start = !sm_same_text(location, "end"); return true;
    case SM_STAGE_DELTA:
    case SM_STAGE_SCALE_OFFSET:
    case SM_STAGE_CAST: return configure_values(from, current, stage);
    default: return true;
    }
}

/* Gives SM_STAGE_COUNT for a name that no stage has. */
static sm_stage_kind kind_of(const codec *from)
{
    static const sm_stage_kind kinds[] = {
        SM_STAGE_ZLIB,    SM_STAGE_GZIP,    SM_STAGE_ZSTD,         SM_STAGE_BLOSC,
        SM_STAGE_LZ4,     SM_STAGE_BZ2,     SM_STAGE_LZMA,         SM_STAGE_SHUFFLE,
        SM_STAGE_DELTA,   SM_STAGE_CAST,    SM_STAGE_SCALE_OFFSET, SM_STAGE_PACKBITS,
        SM_STAGE_CRC32C,  SM_STAGE_CRC32,   SM_STAGE_ADLER32,      SM_STAGE_FLETCHER32,
        SM_STAGE_LOOKUP3, SM_STAGE_RESCALE, SM_STAGE_CONVERT};
    for (size_t i = 0; i < SM_COUNT(kinds); i++)
        if (is(from, sm_stage_name(kinds[i]))) return kinds[i];
    return is(from, "quantize") ? SM_STAGE_CAST : SM_STAGE_COUNT;
}

static sm_status add_stage(const codec *from, sm_stage_type current, sm_chain *chain, sm_error *err)
{
    sm_stage stage = {.kind = kind_of(from)};
    if (stage.kind == SM_STAGE_COUNT) return unknown(from, err);
    if (!configure(from, current, &stage)) return misused(from, err);
    if (chain->count == SM_MAX_STAGES)
        return sm_fail(err, SM_INVALID, "it has more than %d codecs in a row", SM_MAX_STAGES);
    chain->stages[chain->count++] = stage;
    return SM_OK;
}

bool sm_zarr_is_text_codec(const char *name)
{
    return sm_same_text(name, "vlen-utf8") || sm_same_text(name, "vlen-bytes");
}

static bool is_variable_text(const sm_zarr_meta *meta)
{
    return meta->dtype.type == SM_TEXT && meta->dtype.text_form == SM_TEXT_VARIABLE;
}

static sm_status add_v2_codec(const json_t *json, sm_zarr_meta *meta, sm_error *err)
{
    const codec next = {sm_zarr_extension_name(json_object_get(json, "id")), json};
    if (sm_zarr_is_text_codec(next.name) && is_variable_text(meta) && meta->chain.count == 0)
        return SM_OK;
    show(&next, &meta->compression);
    if (is(&next, "bitround")) return SM_OK;
    return add_stage(&next, (sm_stage_type){meta->dtype.type, meta->dtype.swapped}, &meta->chain,
                     err);
}

sm_status sm_zarr_parse_v2_codecs(const json_t *document, sm_zarr_meta *meta, sm_error *err)
{
    const json_t *filters = json_object_get(document, "filters");
    const json_t *compressor = json_object_get(document, "compressor");
    if (filters && !json_is_null(filters) && !json_is_array(filters))
        return sm_fail(err, SM_INVALID, "its metadata has no valid 'filters'");
    for (size_t i = 0; i < json_array_size(filters); i++)
        SM_TRY(add_v2_codec(json_array_get(filters, i), meta, err));
    if (compressor && !json_is_null(compressor)) SM_TRY(add_v2_codec(compressor, meta, err));
    return SM_OK;
}

static codec v3_codec(const json_t *list, size_t index)
{
    static const char prefix[] = "numcodecs.";
    const json_t *json = json_array_get(list, index);
    const char *name = sm_zarr_extension_name(json);
    const bool prefixed = strncmp(name, prefix, strlen(prefix)) == 0;
    /* Under its bare name, this one is a different codec. */
    if (strcmp(name, "packbits") == 0) name = "packbits (not that of numcodecs)";
    return (codec){prefixed ? name + strlen(prefix) : name, json_object_get(json, "configuration")};
}

static bool works_on_values(const codec *from)
{
    const sm_stage_kind kind = kind_of(from);
    return kind >= SM_STAGE_DELTA && kind <= SM_STAGE_PACKBITS;
}

static sm_status add_transpose(const codec *from, sm_zarr_meta *meta, sm_error *err)
{
    const int ndim = meta->info.ndim;
    const char *letter = option_text(from, "order");
    uint64_t axes[SM_MAX_DIMS];
    if (sm_same_text(letter, "C")) return SM_OK;
    if (sm_same_text(letter, "F"))
        for (int a = 0; a < ndim; a++) axes[a] = (uint64_t)(ndim - 1 - a);
    else if (!sm_zarr_parse_extents(option(from, "order"), ndim, axes))
        return misused(from, err);

    const sm_zarr_order before = meta->order;
    sm_axes seen = 0;
    for (int a = 0; a < ndim; a++) {
        if (axes[a] >= (uint64_t)ndim || sm_axes_has(seen, (int)axes[a])) return misused(from, err);
        seen |= sm_axis_bit((int)axes[a]);
        meta->order.axes[a] = before.axes[axes[a]];
    }
    return SM_OK;
}

/* The type of the values after the stages so far, which all work on values. */
static sm_type encoded_type(const sm_zarr_meta *meta)
{
    if (meta->chain.count == 0) return meta->dtype.type;
    const sm_stage *last = &meta->chain.stages[meta->chain.count - 1];
    return last->kind == SM_STAGE_PACKBITS ? SM_UINT8 : last->stored.type;
}

/* In version 3 these stages see values, not bytes: only the `bytes` codec has a byte order. */
static sm_status add_value_stage(const codec *from, sm_zarr_meta *meta, sm_error *err)
{
    const sm_type given = encoded_type(meta);
    SM_TRY(add_stage(from, (sm_stage_type){given, false}, &meta->chain, err));
    sm_stage *stage = &meta->chain.stages[meta->chain.count - 1];
    const sm_type taken = stage->kind == SM_STAGE_PACKBITS ? SM_BOOL : stage->plain.type;
    if (taken != given || stage->plain.swapped || stage->stored.swapped) return misused(from, err);
    return SM_OK;
}

/* Writers disagree on the order in which a codec that flattens its input meets transposed values.
 */
static bool flattens_transposed(const sm_zarr_meta *meta)
{
    bool flattens = false, transposed = false;
    for (int i = 0; i < meta->chain.count; i++)
        flattens |= meta->chain.stages[i].kind == SM_STAGE_DELTA ||
                    meta->chain.stages[i].kind == SM_STAGE_PACKBITS;
    for (int a = 0; a < meta->info.ndim; a++) transposed |= meta->order.axes[a] != a;
    return flattens && transposed;
}

static bool is_bytes(const codec *from)
{
    return is(from, "bytes") || is(from, "endian"); /* its name in the drafts */
}

static sm_status parse_endian(const codec *from, bool *swapped, sm_error *err)
{
    const char *endian = option_text(from, "endian");
    *swapped = sm_same_text(endian, "big");
    return !endian || *swapped || strcmp(endian, "little") == 0 ? SM_OK : misused(from, err);
}

static sm_status add_bytes(const codec *from, sm_zarr_meta *meta, sm_error *err)
{
    if (sm_zarr_is_text_codec(from->name) != is_variable_text(meta)) return misused(from, err);
    if (flattens_transposed(meta)) return misused(&(codec){.name = "transpose"}, err);
    bool swapped;
    SM_TRY(parse_endian(from, &swapped, err));
    if (meta->chain.count > 0) {
        meta->chain.stages[meta->chain.count - 1].stored.swapped = swapped;
    } else {
        meta->dtype.swapped = swapped && meta->dtype.item_bytes > 1;
        meta->info.swapped = meta->dtype.swapped && meta->dtype.type != SM_TEXT;
    }
    return SM_OK;
}

/* `shown` may be NULL. */
static sm_status add_byte_stages(const json_t *list, size_t first, sm_chain *chain,
                                 sm_phrase *shown, sm_error *err)
{
    for (size_t i = first; i < json_array_size(list); i++) {
        const codec next = v3_codec(list, i);
        if (shown) show(&next, shown);
        if (works_on_values(&next) || is_bytes(&next) || is(&next, "transpose"))
            return misused(&next, err);
        SM_TRY(add_stage(&next, (sm_stage_type){0}, chain, err));
    }
    return SM_OK;
}

static sm_status parse_index(const codec *from, sm_zarr_level *level, sm_error *err)
{
    const json_t *list = option(from, "index_codecs");
    const codec first = v3_codec(list, 0);
    const char *location = option_text(from, "index_location");
    level->index_at_start = sm_same_text(location, "start");
    if (!is_bytes(&first) || (location && !level->index_at_start && strcmp(location, "end") != 0))
        return misused(from, err);
    SM_TRY(parse_endian(&first, &level->index_swapped, err));
    SM_TRY(add_byte_stages(list, 1, &level->index_chain, NULL, err));
    return sm_chain_compresses(&level->index_chain) ? misused(from, err) : SM_OK;
}

static sm_status parse_inner_shape(const codec *from, sm_zarr_meta *meta, sm_zarr_level *level,
                                   sm_error *err)
{
    const int ndim = meta->info.ndim;
    uint64_t inner[SM_MAX_DIMS];
    if (!sm_zarr_parse_extents(option(from, "chunk_shape"), ndim, inner)) return misused(from, err);
    level->order = meta->order;
    level->entries = 1;
    for (int i = 0; i < ndim; i++) {
        const int a = meta->order.axes[i];
        level->shape[a] = meta->info.chunk[a];
        level->inner[a] = inner[i];
        if (inner[i] == 0 || level->shape[a] % inner[i] != 0)
            return sm_fail(err, SM_INVALID, "its inner chunks of %s do not divide their shard",
                           sm_show_shape(ndim, inner).text);
        level->entries *= level->shape[a] / inner[i];
    }
    if (level->entries > MOST_SHARD_ENTRIES)
        return sm_fail(err, SM_INVALID, "its shards have too many inner chunks");
    memcpy(meta->info.chunk, level->inner, sizeof level->inner);
    return SM_OK;
}

static sm_status parse_list(const json_t *list, sm_zarr_meta *meta, sm_error *err);

static sm_status add_level(const json_t *list, size_t at, sm_zarr_meta *meta, sm_error *err)
{
    const codec from = v3_codec(list, at);
    if (meta->depth == SM_ZARR_MAX_LEVELS || meta->chain.count > 0) return misused(&from, err);
    sm_zarr_level *level = &meta->levels[meta->depth];
    SM_TRY(parse_inner_shape(&from, meta, level, err));
    meta->depth++;
    SM_TRY(parse_index(&from, level, err));
    SM_TRY(parse_list(option(&from, "codecs"), meta, err));
    SM_TRY(add_byte_stages(list, at + 1, &level->wrapping, &meta->compression, err));

    /* A decoder keeps one unwrapped shard at a time. */
    for (const sm_zarr_level *below = level + 1; below < meta->levels + meta->depth; below++)
        if (level->wrapping.count > 0 && below->wrapping.count > 0) return misused(&from, err);
    return SM_OK;
}

static sm_status parse_list(const json_t *list, sm_zarr_meta *meta, sm_error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const codec next = v3_codec(list, i);
        if (is(&next, "sharding_indexed")) return add_level(list, i, meta, err);
        if (is_bytes(&next) || sm_zarr_is_text_codec(next.name)) {
            SM_TRY(add_bytes(&next, meta, err));
            return add_byte_stages(list, i + 1, &meta->chain, &meta->compression, err);
        }
        if (is(&next, "transpose")) {
            SM_TRY(add_transpose(&next, meta, err));
            continue;
        }
        show(&next, &meta->compression);
        if (works_on_values(&next))
            SM_TRY(add_value_stage(&next, meta, err));
        else if (!is(&next, "bitround"))
            return kind_of(&next) == SM_STAGE_COUNT ? unknown(&next, err) : misused(&next, err);
    }
    return sm_fail(err, SM_INVALID, "its metadata has no valid 'codecs'");
}

sm_status sm_zarr_parse_v3_codecs(const json_t *document, sm_zarr_meta *meta, sm_error *err)
{
    return parse_list(json_object_get(document, "codecs"), meta, err);
}
