/* Writes the chunks of a Zarr array of strings, which one rank does as the array is defined. */
#include "codec/encoder.h"
#include "format/zarr/store.h"

#include <string.h>

typedef struct {
    const sm_output *output;
    const sm_target *target;
    uint64_t width; /* of each string in bytes, or 0 if each has its own length */
    sm_encoder encoder;
    sm_text chunk;
    sm_bytes packed;
} writing;

static void append_utf32(sm_text *chunk, const char *text)
{
    for (int length; *text; text += length ? length : 1) {
        length = sm_utf8_length(text);
        uint32_t point = (unsigned char)*text & (length > 1 ? 0x7FU >> length : 0xFFU);
        for (int i = 1; i < length; i++) point = point << 6 | ((unsigned char)text[i] & 0x3FU);
        sm_text_append(chunk, &point, sizeof point);
    }
}

static sm_status add_string(writing *w, const char *text, sm_error *err)
{
    const uint32_t length = (uint32_t)strlen(text);
    const uint64_t end = w->chunk.size + w->width;
    if (!w->width) sm_text_append(&w->chunk, &length, sizeof length);
    if (w->target->growth.utf32)
        append_utf32(&w->chunk, text);
    else
        sm_text_append(&w->chunk, text, length);
    if (w->width && w->chunk.size > end)
        return sm_fail(err, SM_INVALID,
                       "%s: the strings of %s have a fixed width, too small for '%.200s'",
                       w->output->path, w->target->name, text);
    const uint64_t padding = sm_less(end, w->chunk.size);
    char *room = padding ? sm_text_extend(&w->chunk, padding) : NULL;
    if (room) memset(room, 0, padding);
    return sm_text_check(&w->chunk, err);
}

/* Beyond the array's edge, strings are empty. */
static sm_status fill_chunk(writing *w, const uint64_t *index, sm_error *err)
{
    const sm_target *target = w->target;
    const uint32_t count = (uint32_t)sm_product(target->ndim, target->chunk);
    uint64_t within[SM_MAX_DIMS] = {0};
    w->chunk.size = 0;
    if (!w->width) sm_text_append(&w->chunk, &count, sizeof count);
    do {
        uint64_t at = 0;
        bool inside = true;
        for (int a = 0; a < target->ndim; a++) {
            const uint64_t position = index[a] * target->chunk[a] + within[a];
            inside &= position < target->shape[a];
            at = at * target->shape[a] + position;
        }
        SM_TRY(add_string(w, inside ? target->texts[at] : "", err));
    } while (sm_index_next(target->ndim, within, target->chunk));
    return SM_OK;
}

static sm_status write_chunk(writing *w, const uint64_t *index, sm_error *err)
{
    const sm_compressor *compressor = &w->target->compressor;
    sm_path path;
    uint64_t bytes;
    SM_TRY(fill_chunk(w, index, err));
    SM_TRY(sm_zarr_chunk_path(w->output, w->target, index, &path, err));
    SM_TRY(sm_folder_make(sm_path_parent(path.text).text, err));
    if (compressor->kind == SM_COMPRESS_NONE)
        return sm_file_save(path.text, w->chunk.data, w->chunk.size, err);
    SM_TRY(sm_bytes_reserve(&w->packed, sm_encoded_bound(compressor, w->chunk.size), err));
    SM_TRY(sm_encode(&w->encoder, 1, w->chunk.data, w->chunk.size, w->packed.data, &bytes, err));
    return sm_file_save(path.text, w->packed.data, bytes, err);
}

sm_status sm_zarr_write_texts(const sm_output *output, const sm_target *target, sm_error *err)
{
    const sm_growth *growth = &target->growth;
    sm_byte_kernels kernels;
    sm_byte_kernels_init(&kernels, 0);
    writing w = {output, target,
                 growth->kind == SM_GROWTH_IN_PLACE ? growth->text_bytes : target->text_bytes,
                 .encoder = {target->compressor, 1, &kernels, .zlib = growth->zlib}};
    uint64_t index[SM_MAX_DIMS] = {0}, limits[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++)
        limits[a] = sm_ceil_div(target->shape[a], target->chunk[a]);
    sm_status rc;
    do rc = write_chunk(&w, index, err);
    while (rc == SM_OK && sm_index_next(target->ndim, index, limits));
    sm_encoder_free(&w.encoder);
    sm_text_free(&w.chunk);
    sm_bytes_free(&w.packed);
    return rc;
}
