/* Reading an array of strings, whole. */
#include "format/zarr/reading.h"

#include <string.h>

/* A chunk may reach far beyond a small array, so it is allowed this much whatever the limit. */
#define LEAST_CHUNK_ROOM (16 * SM_MIB)

typedef struct {
    sm_zarr_array *array;
    sm_arena *arena;
    const char **texts, *fill;
    uint64_t limit_bytes, used_bytes;
    uint64_t chunk_items, room_bytes;
    sm_decoder decoder;
    sm_bytes chunk;
    sm_bytes starts; /* where each string of varying length begins in `chunk` */
} reading;

static uint32_t word_at(const unsigned char *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static sm_status copy_utf32(const sm_dtype *dtype, const unsigned char *item, sm_arena *arena,
                            const char **copy, sm_error *err)
{
    sm_text text = {0};
    for (uint64_t at = 0; at < dtype->item_bytes && word_at(item + at); at += 4) {
        const uint32_t word = word_at(item + at);
        const uint32_t point = dtype->swapped ? __builtin_bswap32(word) : word;
        sm_text_append_code_point(&text, sm_is_character(point) ? point : 0xFFFD);
    }
    sm_status rc = sm_text_check(&text, err);
    if (rc == SM_OK) rc = sm_copy_as_utf8(text.data, text.size, arena, copy, err);
    sm_text_free(&text);
    return rc;
}

static sm_status copy_item(reading *all, uint64_t number, const char **copy, sm_error *err)
{
    const sm_dtype *dtype = &all->array->meta.dtype;
    const unsigned char *item = all->chunk.data + number * dtype->item_bytes;
    uint64_t bytes = dtype->item_bytes;
    if (dtype->text_form == SM_TEXT_VARIABLE) {
        item = all->chunk.data + ((const uint64_t *)all->starts.data)[number];
        bytes = word_at(item - 4);
    }
    SM_TRY(dtype->text_form == SM_TEXT_UTF32
               ? copy_utf32(dtype, item, all->arena, copy, err)
               : sm_copy_as_utf8((const char *)item, bytes, all->arena, copy, err));
    all->used_bytes += strlen(*copy) + 1;
    return all->used_bytes <= all->limit_bytes ? SM_OK : sm_fail_text_limit(all->limit_bytes, err);
}

/* The chunk holds the number of strings, then each after its length. */
static bool find_starts(reading *all)
{
    const sm_bytes *chunk = &all->chunk;
    if (chunk->size < 4 || word_at(chunk->data) != all->chunk_items) return false;
    uint64_t at = 4;
    for (uint64_t i = 0; i < all->chunk_items; i++) {
        if (at + 4 > chunk->size) return false;
        ((uint64_t *)all->starts.data)[i] = at + 4;
        at += 4 + (uint64_t)word_at(chunk->data + at);
    }
    return at <= chunk->size;
}

static sm_status decode_chunk(reading *all, sm_zarr_visit *visit, sm_error *err)
{
    const sm_zarr_meta *meta = &all->array->meta;
    sm_bytes *chunk = &all->chunk;
    if (meta->dtype.text_form != SM_TEXT_VARIABLE)
        return sm_zarr_decode(visit, &meta->chain, chunk->data, all->room_bytes, err);
    const void *stored;
    chunk->size = all->room_bytes;
    sm_status rc = sm_zarr_load(visit, &meta->chain, chunk->data, chunk->size, &stored, err);
    if (rc == SM_OK)
        rc = sm_decode_up_to(&all->decoder, &meta->chain, stored, visit->place.bytes, chunk->data,
                             &chunk->size, err);
    if (rc != SM_OK) {
        sm_error_append(err, ", or it has over %s of text", sm_show_bytes(all->room_bytes).text);
        return rc;
    }
    return find_starts(all) ? SM_OK : sm_fail(err, SM_FAILED, "its strings are damaged");
}

static sm_status read_chunk(reading *all, const sm_box *box, sm_zarr_visit *visit, sm_error *err)
{
    const sm_zarr_meta *meta = &all->array->meta;
    SM_TRY(sm_zarr_locate(visit, err));
    if (!visit->place.absent) SM_TRY(decode_chunk(all, visit, err));

    const sm_box chunk = sm_box_whole(box->ndim, meta->info.chunk);
    const sm_slab items = sm_zarr_slab(meta, NULL, &chunk, 1);
    uint64_t step[SM_MAX_DIMS] = {0};
    do {
        uint64_t from = 0, to = 0;
        for (int a = 0; a < box->ndim; a++) {
            from += step[a] * (uint64_t)items.strides[a];
            to = to * meta->info.shape[a] + box->start[a] + step[a];
        }
        all->texts[to] = all->fill;
        if (!visit->place.absent) SM_TRY(copy_item(all, from, &all->texts[to], err));
    } while (sm_index_next(box->ndim, step, box->count));
    return SM_OK;
}

static sm_status read_chunks(reading *all, sm_error *err)
{
    const sm_array_info *info = &all->array->meta.info;
    const sm_box whole = sm_box_whole(info->ndim, info->shape);
    for (uint64_t i = 0; i < sm_grid_count(&whole, info->chunk); i++) {
        const sm_box box = sm_grid_piece(&whole, info->chunk, i);
        uint64_t index[SM_MAX_DIMS];
        for (int a = 0; a < info->ndim; a++) index[a] = box.start[a] / info->chunk[a];
        sm_zarr_visit visit = {.array = all->array, .decoder = &all->decoder, .index = index};
        SM_TRY(sm_zarr_leave(&visit, read_chunk(all, &box, &visit, err), err));
    }
    return SM_OK;
}

static sm_status find_fill(reading *all, sm_error *err)
{
    const char *text = sm_json_get_string(json_object_get(all->array->document, "fill_value"));
    all->fill = "";
    if (!text) return SM_OK;
    const char *type = sm_zarr_extension_name(json_object_get(all->array->document, "data_type"));
    if (all->array->meta.dtype.text_form != SM_TEXT_BYTES && !strstr(type, "bytes"))
        return sm_json_copy_string(text, all->arena, &all->fill, err);
    const int64_t bytes = sm_zarr_parse_base64(text, all->chunk.data, all->room_bytes);
    if (bytes <= 0) return SM_OK;
    return sm_copy_as_utf8((const char *)all->chunk.data, (size_t)bytes, all->arena, &all->fill,
                           err);
}

static sm_status make_room(reading *all, sm_error *err)
{
    const sm_zarr_meta *meta = &all->array->meta;
    const uint64_t count = sm_product(meta->info.ndim, meta->info.shape);
    const uint64_t most = sm_max(sm_min(all->limit_bytes, SM_GIB), LEAST_CHUNK_ROOM);
    all->used_bytes = sm_mul(count, sizeof *all->texts);
    all->chunk_items = sm_product(meta->info.ndim, meta->info.chunk);
    all->room_bytes = all->chunk_items * meta->dtype.item_bytes;
    if (all->used_bytes > all->limit_bytes || all->room_bytes > most)
        return sm_in_array(sm_fail_text_limit(all->limit_bytes, err), all->array->path, "", err);
    if (meta->dtype.text_form == SM_TEXT_VARIABLE) {
        all->room_bytes = most;
        SM_TRY(sm_bytes_reserve(&all->starts, all->chunk_items * sizeof(uint64_t), err));
    }
    SM_TRY(sm_bytes_reserve(&all->chunk, all->room_bytes, err));
    return SM_NEW(all->arena, all->texts, count, err);
}

sm_status sm_zarr_read_text(sm_zarr_array *array, uint64_t limit_bytes, sm_arena *arena,
                            const char ***texts, sm_error *err)
{
    reading all = {.array = array, .arena = arena, .limit_bytes = limit_bytes};
    sm_status rc = make_room(&all, err);
    if (rc == SM_OK) rc = find_fill(&all, err);
    if (rc == SM_OK) rc = read_chunks(&all, err);
    *texts = all.texts;
    sm_decoder_free(&all.decoder);
    sm_bytes_free(&all.chunk);
    sm_bytes_free(&all.starts);
    return rc;
}
