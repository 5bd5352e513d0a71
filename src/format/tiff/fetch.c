/* Pages as chunks. A chunk is a tile, or some consecutive strips, or a band of a plain page. */
#include "format/backend.h"
#include "format/handles.h"
#include "format/tiff/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

/* Strips are often of one row, so they are fetched together, up to about this size. */
#define BAND_BYTES (256 * SM_KIB)

/* A codec can hold as much as a segment. After a larger one it is made to give that back. */
#define IDLE_CODEC_BYTES SM_MIB

/* What libtiff holds for any open file. */
#define LIBRARY_BYTES (256 * SM_KIB)

enum { GAP_BYTES = 4096, FEW_PAGES = 64 };

static uint64_t segment_bytes(const sm_tiff_form *form)
{
    return sm_tiff_row_bytes(form) * form->segment_height;
}

/* The extent of a chunk, or its index, on one of a page's axes. */
static uint64_t on_axis(const sm_tiff_layout *layout, const uint64_t *values, int page_axis,
                        uint64_t otherwise)
{
    return layout->axis[page_axis] < 0 ? otherwise : values[layout->axis[page_axis]];
}

static uint64_t segments_in_chunk(const sm_tiff_layout *layout, const sm_array_info *info)
{
    return sm_ceil_div(on_axis(layout, info->chunk, SM_TIFF_ROW, 1), layout->form.segment_height);
}

/* Whether decoded segments are not yet rows of a chunk. */
static bool needs_spare(const sm_tiff_layout *layout)
{
    const sm_tiff_form *form = &layout->form;
    return form->bits % 8 || form->segment_width > form->width ||
           form->segment_height > form->height;
}

static uint64_t work_bytes(const sm_tiff_layout *layout, const sm_array_info *info)
{
    const sm_tiff_form *form = &layout->form;
    const uint64_t places = sm_tiff_layout_bytes(layout->place_count);
    if (layout->plain) return SM_OPEN_FILES * places;
    const uint16_t codec = form->compression;
    const bool streams = codec == COMPRESSION_NONE || codec == COMPRESSION_LZW ||
                         codec == COMPRESSION_ADOBE_DEFLATE || codec == COMPRESSION_DEFLATE ||
                         codec == COMPRESSION_PACKBITS;
    const uint64_t segment = segment_bytes(form), codec_bytes = streams ? 0 : 3 * segment;
    /* libtiff holds an offset and a size for each segment of a page. */
    const uint64_t each_file = LIBRARY_BYTES + places + 16 * sm_tiff_segment_count(form) +
                               (segment > IDLE_CODEC_BYTES ? 0 : codec_bytes);
    return sm_add(sm_mul(layout->most_bytes, segments_in_chunk(layout, info)),
                  (needs_spare(layout) ? segment : 0) + SM_OPEN_FILES * each_file +
                      (segment > IDLE_CODEC_BYTES ? codec_bytes : 0));
}

void sm_tiff_describe(const sm_tiff_layout *layout, bool big_endian, sm_array_info *info)
{
    const sm_tiff_form *form = &layout->form;
    const uint64_t item_bytes = sm_type_bytes((sm_type)layout->type);
    *info = (sm_array_info){.type = (sm_type)layout->type,
                            .ndim = (int)layout->ndim,
                            .swapped = layout->plain && big_endian && item_bytes > 1,
                            .compressed = form->compression != COMPRESSION_NONE};
    memcpy(info->shape, layout->shape, sizeof info->shape);
    if (layout->page_stride) {
        info->layout = SM_LAYOUT_FLAT;
        info->offset = layout->places[0];
        info->record_axes = (int)layout->page_axes;
        info->record_bytes = layout->page_stride;
        sm_info_one_chunk(info);
        return;
    }
    info->layout = layout->plain ? SM_LAYOUT_PARTIAL : SM_LAYOUT_CHUNKED;
    const uint64_t rows = layout->plain ? 1 : form->segment_height,
                   bytes = sm_mul(rows * item_bytes, form->segment_width * form->samples),
                   together = form->tiled ? 1 : sm_max(1, BAND_BYTES / bytes);
    const uint64_t chunk[SM_TIFF_AXES] = {1, sm_min(form->height, rows * together),
                                          sm_min(form->width, form->segment_width), form->samples};
    for (int a = 0; a < info->ndim; a++) info->chunk[a] = 1;
    for (int p = 0; p < SM_TIFF_AXES; p++)
        if (layout->axis[p] >= 0) info->chunk[layout->axis[p]] = chunk[p];
    info->work_bytes = work_bytes(layout, info);
    if (layout->place_count <= FEW_PAGES) return;
    info->kept = layout;
    info->kept_bytes = sm_tiff_layout_bytes(layout->place_count);
}

/* Where a chunk lies. */
typedef struct {
    uint64_t page, plane, top;
    uint64_t rows, row_values; /* of the chunk, inside the page */
    uint64_t first, end;       /* its segments */
} chunk_place;

static chunk_place place_of(const sm_tiff_layout *layout, const sm_array_info *info,
                            const uint64_t *index)
{
    const sm_tiff_form *form = &layout->form;
    const uint64_t height = on_axis(layout, info->chunk, SM_TIFF_ROW, 1);
    chunk_place c = {.plane = on_axis(layout, index, SM_TIFF_PLANE, 0),
                     .top = on_axis(layout, index, SM_TIFF_ROW, 0) * height,
                     .row_values = on_axis(layout, info->chunk, SM_TIFF_COLUMN, 1) * form->samples};
    for (int a = 0; a < layout->page_axes; a++) c.page = c.page * layout->shape[a] + index[a];
    c.rows = sm_min(height, form->height - c.top);
    c.first = (c.plane * sm_tiff_segments_down(form) + c.top / form->segment_height) *
                  sm_tiff_segments_across(form) +
              on_axis(layout, index, SM_TIFF_COLUMN, 0);
    c.end = c.first + sm_ceil_div(c.rows, form->segment_height);
    return c;
}

/* Reads the needed part of each row, or all rows at once if little lies between those parts. */
static sm_status read_plain(const sm_tiff_layout *layout, const chunk_place *c, const sm_blob *blob,
                            sm_fetch *fetch, sm_error *err)
{
    const sm_tiff_form *form = &layout->form;
    const sm_box *needed = fetch->needed;
    const uint64_t row_bytes = sm_tiff_row_bytes(form), pixel_bytes = row_bytes / form->width,
                   rows = on_axis(layout, needed->count, SM_TIFF_ROW, 1),
                   part = on_axis(layout, needed->count, SM_TIFF_COLUMN, 1) * pixel_bytes,
                   start = layout->places[c->page] + (c->plane * form->height + c->top) * row_bytes;
    const uint64_t reads = row_bytes - part > GAP_BYTES ? rows : 1,
                   bytes = (rows - reads) * row_bytes + part;
    uint64_t at = (on_axis(layout, needed->start, SM_TIFF_ROW, 0) - c->top) * row_bytes +
                  on_axis(layout, needed->start, SM_TIFF_COLUMN, 0) * pixel_bytes;
    for (uint64_t i = 0; i < reads; i++, at += row_bytes)
        SM_TRY(sm_blob_read(blob, (char *)fetch->room + at, bytes, start + at, err));
    fetch->read_bytes = reads * bytes;
    return SM_OK;
}

/* Segments that follow each other in the file. */
typedef struct {
    uint64_t end, offset, bytes;
} segment_run;

/* The longest run from `first` that ends by `end`. A segment that was left out is one by itself. */
static sm_status find_run(sm_tiff_stream *stream, const sm_tiff_directory *directory,
                          const sm_tiff_form *form, uint64_t first, uint64_t end, segment_run *run,
                          sm_error *err)
{
    SM_TRY(sm_tiff_locate(stream, directory, form, first, &run->offset, &run->bytes, err));
    for (run->end = first + 1; run->bytes && run->end < end; run->end++) {
        uint64_t offset, bytes;
        SM_TRY(sm_tiff_locate(stream, directory, form, run->end, &offset, &bytes, err));
        if (offset != run->offset + run->bytes) break;
        run->bytes += bytes;
    }
    return SM_OK;
}

/* Values of fewer bits than their type lie one after another, the highest bit first. */
static void widen_row(const unsigned char *packed, unsigned bits, uint64_t count, void *values)
{
    uint32_t held = 0;
    for (uint64_t i = 0, held_bits = 0; i < count; i++) {
        for (; held_bits < bits; held_bits += 8) held = held << 8 | *packed++;
        held_bits -= bits;
        const uint32_t value = held >> held_bits & ((1U << bits) - 1);
        if (bits < 8)
            ((uint8_t *)values)[i] = (uint8_t)value;
        else
            ((uint16_t *)values)[i] = (uint16_t)value;
    }
}

/* GDAL leaves out segments that have no data. They read as its mark for that, or as 0. */
static sm_status fill_absent(sm_tiff_page *page, sm_type type, void *values, uint64_t count,
                             sm_error *err)
{
    unsigned char fill[SM_MAX_ITEM_BYTES] = {0};
    sm_arena arena = {0};
    const char *text;
    const sm_status rc =
        sm_tiff_read_text(&page->stream, page->directory.nodata, &arena, &text, err);
    if (rc == SM_OK && type <= SM_FLOAT64) (void)sm_value_set(type, fill, strtold(text, NULL));
    sm_values_repeat(values, fill, sm_type_bytes(type), count);
    sm_arena_free(&arena);
    return rc;
}

/* Decodes a segment to its rows of the chunk. */
static sm_status decode_segment(const sm_tiff_layout *layout, const chunk_place *c,
                                sm_tiff_page *page, uint64_t segment, void *stored,
                                uint64_t stored_bytes, sm_fetch *fetch, sm_error *err)
{
    const sm_tiff_form *form = &layout->form;
    const sm_type type = (sm_type)layout->type;
    const uint64_t above = (segment - c->first) * form->segment_height,
                   rows = sm_min(form->segment_height, c->rows - above),
                   from_bytes = sm_tiff_row_bytes(form),
                   to_bytes = c->row_values * sm_type_bytes(type),
                   bytes = from_bytes * sm_tiff_segment_rows(form, segment);
    unsigned char *to = (unsigned char *)fetch->room + above * to_bytes;
    if (stored_bytes == 0) return fill_absent(page, type, to, rows * c->row_values, err);
    if (!needs_spare(layout))
        return sm_tiff_page_decode(page, segment, stored, stored_bytes, to, bytes, err);

    SM_TRY(sm_bytes_reserve(&fetch->decoder->spare, bytes, err));
    unsigned char *from = fetch->decoder->spare.data;
    SM_TRY(sm_tiff_page_decode(page, segment, stored, stored_bytes, from, bytes, err));
    for (uint64_t r = 0; r < rows; r++, from += from_bytes, to += to_bytes) {
        if (form->bits % 8)
            widen_row(from, form->bits, c->row_values, to);
        else
            memcpy(to, from, to_bytes);
    }
    return SM_OK;
}

static sm_status decode_chunk(const sm_tiff_layout *layout, const chunk_place *c,
                              sm_tiff_page *page, sm_fetch *fetch, sm_error *err)
{
    sm_bytes *stored = &fetch->decoder->stored;
    SM_TRY(sm_tiff_page_go(page, layout->places[c->page], err));
    if (memcmp(&page->form, &layout->form, sizeof page->form) != 0)
        return sm_fail(err, SM_FAILED, "it changed while the job was running");
    for (uint64_t segment = c->first; segment < c->end;) {
        segment_run run;
        SM_TRY(find_run(&page->stream, &page->directory, &page->form, segment, c->end, &run, err));
        SM_TRY(sm_bytes_reserve(stored, sm_max(1, run.bytes), err));
        SM_TRY(sm_blob_read(page->stream.blob, stored->data, run.bytes, run.offset, err));
        fetch->read_bytes += run.bytes;
        for (uint64_t at = 0, bytes; segment < run.end; segment++, at += bytes) {
            uint64_t offset;
            SM_TRY(sm_tiff_locate(&page->stream, &page->directory, &page->form, segment, &offset,
                                  &bytes, err));
            if (bytes > run.bytes - at)
                return sm_fail(err, SM_FAILED, "it changed while the job was running");
            SM_TRY(decode_segment(layout, c, page, segment, stored->data + at, bytes, fetch, err));
        }
    }
    if (segment_bytes(&layout->form) > IDLE_CODEC_BYTES) sm_tiff_page_release(page);
    return SM_OK;
}

sm_status sm_tiff_fetch(const sm_tiff_layout *layout, const sm_array_info *info, sm_tiff_page *page,
                        sm_fetch *fetch, sm_error *err)
{
    const chunk_place c = place_of(layout, info, fetch->index);
    sm_box box = {.ndim = info->ndim};
    for (int a = 0; a < info->ndim; a++) {
        box.start[a] = fetch->index[a] * info->chunk[a];
        box.count[a] = sm_min(info->chunk[a], info->shape[a] - box.start[a]);
    }
    fetch->values = sm_slab_in(fetch->room, info->type, &box, info->chunk);
    if (layout->plain) return read_plain(layout, &c, page->stream.blob, fetch, err);
    if (decode_chunk(layout, &c, page, fetch, err) == SM_OK) return SM_OK;
    sm_error_prefix(err, "%s: page %" PRIu64 ", from row %" PRIu64, page->stream.blob->path, c.page,
                    c.top);
    return err->code = SM_FAILED;
}

void sm_tiff_hint(const sm_tiff_layout *layout, const sm_array_info *info, sm_tiff_stream *stream,
                  sm_tiff_directory *directory, const uint64_t *index)
{
    const chunk_place c = place_of(layout, info, index);
    sm_error ignored; /* the fetch will meet it again */
    if (layout->plain ||
        sm_tiff_read_directory(stream, layout->places[c.page], directory, &ignored) != SM_OK)
        return;
    segment_run run = {.end = c.first};
    while (run.end < c.end &&
           find_run(stream, directory, &layout->form, run.end, c.end, &run, &ignored) == SM_OK)
        if (run.bytes) sm_blob_hint(stream->blob, run.bytes, run.offset);
}
