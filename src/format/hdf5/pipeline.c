/* From a dataset's filters to a chain of our stages. */
#include "format/hdf5/pipeline.h"

#include "format/hdf5/reading.h"

#include <string.h>

enum { MOST_VALUES = 8 };

typedef struct {
    H5Z_filter_t id;
    unsigned values[MOST_VALUES]; /* zero where the file has none */
    char name[64];
} filter;

static filter filter_at(hid_t creation, int index)
{
    filter found = {0};
    size_t count = MOST_VALUES;
    unsigned flags;
    found.id = H5Pget_filter2(creation, (unsigned)index, &flags, &count, found.values,
                              sizeof found.name, found.name, NULL);
    /* Plugins follow their names with a description or an address. */
    found.name[strcspn(found.name, ";:")] = '\0';
    return found;
}

static bool bitshuffle_stage(const unsigned *values, sm_stage *stage)
{
    stage->item_bytes = values[2];
    stage->block_bytes = (uint64_t)values[2] * values[3];
    switch (values[4]) {
    case 0: stage->kind = SM_STAGE_BITSHUFFLE; break;
    case 2: stage->kind = SM_STAGE_BITSHUFFLE_LZ4; break;
    case 3: stage->kind = SM_STAGE_BITSHUFFLE_ZSTD; break;
    default: return false;
    }
    return stage->item_bytes > 0;
}

/* Gives false for a filter that is none of ours. */
static bool stage_of(const filter *from, sm_stage *stage)
{
    *stage = (sm_stage){0};
    switch (from->id) {
    case H5Z_FILTER_DEFLATE: stage->kind = SM_STAGE_ZLIB; return true;
    case H5Z_FILTER_FLETCHER32: stage->kind = SM_STAGE_FLETCHER32; return true;
    case SM_FILTER_BZIP2: stage->kind = SM_STAGE_BZ2; return true;
    case SM_FILTER_LZF: stage->kind = SM_STAGE_LZF; return true;
    case SM_FILTER_BLOSC: stage->kind = SM_STAGE_BLOSC; return true;
    case SM_FILTER_ZSTD: stage->kind = SM_STAGE_ZSTD; return true;
    case SM_FILTER_BITSHUFFLE: return bitshuffle_stage(from->values, stage);
    case SM_FILTER_LZ4:
        *stage = (sm_stage){.kind = SM_STAGE_LZ4_BLOCKS, .block_bytes = from->values[0]};
        return true;
    case H5Z_FILTER_SHUFFLE:
        *stage = (sm_stage){.kind = SM_STAGE_SHUFFLE, .item_bytes = from->values[0]};
        return stage->item_bytes > 0;
    default: return false;
    }
}

/* The library does not tell a filter the size of the chunk, so the room doubles until it fits. */
static void *decode_unsized(const sm_chain *chain, const void *stored, size_t stored_bytes,
                            uint64_t *bytes)
{
    static uint64_t room_that_sufficed = 64 * SM_KIB;
    sm_decoder decoder = {0};
    sm_error ignored;
    void *out = NULL;
    for (uint64_t room = sm_max(room_that_sufficed, stored_bytes); room < 8 * SM_GIB; room *= 2) {
        *bytes = room;
        out = H5allocate_memory(room, false);
        if (!out) break;
        if (sm_decode_up_to(&decoder, chain, stored, stored_bytes, out, bytes, &ignored) == SM_OK) {
            room_that_sufficed = sm_max(*bytes, 64 * SM_KIB);
            break;
        }
        H5free_memory(out);
        out = NULL;
    }
    sm_decoder_free(&decoder);
    return out;
}

size_t sm_hdf5_filter_decode(H5Z_filter_t id, size_t count, const unsigned *values, size_t bytes,
                             size_t *capacity, void **buffer)
{
    filter wanted = {.id = id};
    for (size_t i = 0; i < sm_min(count, MOST_VALUES); i++) wanted.values[i] = values[i];
    sm_chain chain = {.count = 1};
    uint64_t decoded_bytes = 0;
    void *decoded = stage_of(&wanted, chain.stages)
                        ? decode_unsized(&chain, *buffer, bytes, &decoded_bytes)
                        : NULL;
    if (!decoded) return 0;
    H5free_memory(*buffer);
    *buffer = decoded;
    *capacity = decoded_bytes;
    return decoded_bytes;
}

/* Nor does it tell a filter its id. */
#define DECODER(function, id)                                                                  \
    static size_t function(unsigned flags, size_t count, const unsigned *values, size_t bytes, \
                           size_t *capacity, void **buffer)                                    \
    {                                                                                          \
        if (!(flags & H5Z_FLAG_REVERSE)) return 0;                                             \
        return sm_hdf5_filter_decode(id, count, values, bytes, capacity, buffer);              \
    }

DECODER(decode_bzip2, SM_FILTER_BZIP2)
DECODER(decode_lzf, SM_FILTER_LZF)
DECODER(decode_blosc, SM_FILTER_BLOSC)
DECODER(decode_lz4, SM_FILTER_LZ4)
DECODER(decode_bitshuffle, SM_FILTER_BITSHUFFLE)
DECODER(decode_zstd, SM_FILTER_ZSTD)

/* Whether the library can undo a filter, by itself, by a plugin or, failing both, by us. */
static bool provide(H5Z_filter_t id)
{
    static const H5Z_class2_t ours[] = {
        {H5Z_CLASS_T_VERS, SM_FILTER_BZIP2, 0, 1, "bzip2", NULL, NULL, decode_bzip2},
        {H5Z_CLASS_T_VERS, SM_FILTER_LZF, 0, 1, "lzf", NULL, NULL, decode_lzf},
        {H5Z_CLASS_T_VERS, SM_FILTER_BLOSC, 0, 1, "blosc", NULL, NULL, decode_blosc},
        {H5Z_CLASS_T_VERS, SM_FILTER_LZ4, 0, 1, "lz4", NULL, NULL, decode_lz4},
        {H5Z_CLASS_T_VERS, SM_FILTER_BITSHUFFLE, 0, 1, "bitshuffle", NULL, NULL, decode_bitshuffle},
        {H5Z_CLASS_T_VERS, SM_FILTER_ZSTD, 0, 1, "zstd", NULL, NULL, decode_zstd},
    };
    if (H5Zfilter_avail(id) > 0) return true;
    for (size_t i = 0; i < SM_COUNT(ours); i++)
        if (ours[i].id == id) return H5Zregister(&ours[i]) >= 0;
    return false;
}

static sm_status provide_all(hid_t creation, int count, sm_error *err)
{
    for (int i = 0; i < count; i++) {
        const filter needed = filter_at(creation, i);
        if (provide(needed.id)) continue;
        return sm_fail(err, SM_INVALID,
                       "it needs HDF5 filter %d (%s), which is not installed; set "
                       "HDF5_PLUGIN_PATH to the folder of a plugin for it",
                       needed.id, needed.name[0] ? needed.name : "unnamed");
    }
    return SM_OK;
}

sm_status sm_hdf5_pipeline_study(sm_hdf5_array *array, sm_error *err)
{
    const int count = H5Pget_nfilters(array->creation);
    if (count < 0) return sm_fail_hdf5(err, "cannot read its filters");
    bool ours = count <= SM_MAX_STAGES;
    for (int i = 0; ours && i < count; i++) {
        const filter next = filter_at(array->creation, i);
        ours = stage_of(&next, &array->chain.stages[i]);
    }
    array->chain.count = ours ? count : 0;
    array->info.compressed = !ours || sm_chain_compresses(&array->chain);
    array->raw = ours && array->form.exact;
    return array->raw && array->depth == 0 ? SM_OK : provide_all(array->creation, count, err);
}

static void show_filter(const filter *shown, sm_phrase *phrase)
{
    static const char *const in_blosc[] = {"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"};
    sm_stage stage;
    if (shown->id == H5Z_FILTER_DEFLATE)
        sm_phrase_append(phrase, "gzip %u", shown->values[0]);
    else if (shown->id == SM_FILTER_BLOSC && shown->values[6] < SM_COUNT(in_blosc))
        sm_phrase_append(phrase, "blosc %s", in_blosc[shown->values[6]]);
    else if (stage_of(shown, &stage))
        sm_phrase_append(phrase, "%s", sm_stage_name(stage.kind));
    else if (shown->name[0])
        sm_phrase_append(phrase, "%s", shown->name);
    else
        sm_phrase_append(phrase, "filter %d", shown->id);
    if (shown->id == SM_FILTER_BLOSC && shown->values[4])
        sm_phrase_append(phrase, " %u", shown->values[4]);
    if (shown->id == SM_FILTER_ZSTD && shown->values[0])
        sm_phrase_append(phrase, " %d", (int)shown->values[0]);
}

sm_phrase sm_hdf5_pipeline_show(hid_t creation)
{
    sm_phrase phrase = {{0}};
    const int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        const filter next = filter_at(creation, i);
        if (i > 0) sm_phrase_append(&phrase, ", ");
        show_filter(&next, &phrase);
    }
    return count > 0 ? phrase : (sm_phrase){"none"};
}
