#include "format/tiff/directory.h"

#include "format/backend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#define TEXT_LIMIT_BYTES (64 * SM_MIB)

enum { MOST_ENTRIES = 4096, TAG_GDAL_NODATA = 42113 };

sm_status sm_tiff_check_inside(const sm_tiff_stream *stream, uint64_t bytes, uint64_t offset,
                               sm_error *err)
{
    const uint64_t end = sm_add(offset, bytes), file_bytes = stream->blob->stat.bytes;
    if (end <= file_bytes) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "it is cut short or damaged: the file has %" PRIu64 " bytes, and needs %" PRIu64,
                   file_bytes, end);
}

sm_status sm_tiff_read(sm_tiff_stream *stream, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err)
{
    SM_TRY(sm_tiff_check_inside(stream, bytes, offset, err));
    if (bytes > SM_TIFF_WINDOW_BYTES) return sm_blob_read(stream->blob, data, bytes, offset, err);
    sm_tiff_window *w = stream->windows, *const end = w + SM_TIFF_WINDOWS;
    while (w < end && (offset < w->start || offset + bytes > w->start + w->bytes)) w++;
    if (w == end) {
        const uint64_t wanted = sm_min(SM_TIFF_WINDOW_BYTES, stream->blob->stat.bytes - offset);
        w = &stream->windows[stream->refills++ % SM_TIFF_WINDOWS];
        w->bytes = 0;
        SM_TRY(sm_blob_read(stream->blob, w->data, wanted, offset, err));
        w->start = offset;
        w->bytes = wanted;
    }
    memcpy(data, w->data + (offset - w->start), bytes);
    return SM_OK;
}

static uint64_t number_at(const sm_tiff_stream *stream, const unsigned char *data, uint64_t bytes)
{
    uint64_t number = 0;
    for (uint64_t i = 0; i < bytes; i++)
        number = number << 8 | data[stream->big_endian ? i : bytes - 1 - i];
    return number;
}

static sm_status read_number(sm_tiff_stream *stream, uint64_t bytes, uint64_t offset,
                             uint64_t *number, sm_error *err)
{
    unsigned char data[8];
    SM_TRY(sm_tiff_read(stream, data, bytes, offset, err));
    *number = number_at(stream, data, bytes);
    return SM_OK;
}

/* The size of offsets and counts. */
static uint64_t word_bytes(const sm_tiff_stream *stream)
{
    return stream->bigtiff ? 8 : 4;
}

sm_status sm_tiff_stream_begin(const sm_blob *blob, sm_tiff_stream *stream, sm_error *err)
{
    unsigned char magic[4];
    *stream = (sm_tiff_stream){.blob = blob};
    SM_TRY(sm_tiff_read(stream, magic, sizeof magic, 0, err));
    stream->big_endian = magic[0] == 'M';
    stream->bigtiff = number_at(stream, magic + 2, 2) == TIFF_VERSION_BIG;
    const uint64_t word = word_bytes(stream);
    SM_TRY(read_number(stream, word, word, &stream->first_directory, err));
    if (stream->first_directory) return SM_OK;
    return sm_fail(err, SM_INVALID, "it holds no image; was it written to the end?");
}

sm_status sm_tiff_read_item(sm_tiff_stream *stream, sm_tiff_tag tag, uint64_t index,
                            uint64_t *number, sm_error *err)
{
    if (index >= tag.count || tag.item_bytes == 0)
        return sm_fail(err, SM_INVALID, "it is damaged: a tag lacks values");
    return read_number(stream, tag.item_bytes, sm_add(tag.offset, index * tag.item_bytes), number,
                       err);
}

sm_status sm_tiff_read_text(sm_tiff_stream *stream, sm_tiff_tag tag, sm_arena *arena,
                            const char **text, sm_error *err)
{
    *text = "";
    if (tag.count == 0) return SM_OK;
    SM_TRY(sm_tiff_check_inside(stream, tag.count, tag.offset, err));
    if (tag.count > TEXT_LIMIT_BYTES)
        return sm_fail(err, SM_INVALID, "its description takes over %s",
                       sm_show_bytes(TEXT_LIMIT_BYTES).text);
    char *stored = malloc(tag.count);
    if (!stored) return sm_fail_memory(err);
    sm_status rc = sm_tiff_read(stream, stored, tag.count, tag.offset, err);
    if (rc == SM_OK) rc = sm_copy_as_utf8(stored, tag.count, arena, text, err);
    free(stored);
    return rc;
}

/* Finds where a directory's entries begin and end. */
static sm_status find_entries(sm_tiff_stream *stream, uint64_t offset, uint64_t *start,
                              uint64_t *end, sm_error *err)
{
    uint64_t count;
    SM_TRY(read_number(stream, stream->bigtiff ? 8 : 2, offset, &count, err));
    if (count == 0 || count > MOST_ENTRIES)
        return sm_fail(err, SM_INVALID, "its directory at byte %" PRIu64 " is damaged", offset);
    *start = offset + (stream->bigtiff ? 8 : 2);
    *end = *start + count * (4 + 2 * word_bytes(stream));
    return SM_OK;
}

static void note_maker(uint64_t tag, sm_tiff_directory *directory)
{
    static const struct {
        uint64_t tag;
        const char *format; /* NULL where the pages are ordinary ones */
    } makers[] = {{33628, "MetaMorph STK"},
                  {34412, "Zeiss LSM"},
                  {65420, "Hamamatsu NDPI"},
                  {34362, NULL /* FluoView */},
                  {33560, NULL /* Olympus SIS */}};
    for (size_t i = 0; i < SM_COUNT(makers); i++) {
        if (tag != makers[i].tag) continue;
        if (makers[i].format) directory->foreign = makers[i].format;
        directory->instrument = true;
    }
}

static bool shapes_decoding(uint64_t id)
{
    static const uint16_t ids[] = {
        TIFFTAG_SUBFILETYPE,      TIFFTAG_IMAGEWIDTH,      TIFFTAG_IMAGELENGTH,
        TIFFTAG_BITSPERSAMPLE,    TIFFTAG_COMPRESSION,     TIFFTAG_PHOTOMETRIC,
        TIFFTAG_FILLORDER,        TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP,
        TIFFTAG_PLANARCONFIG,     TIFFTAG_GROUP3OPTIONS,   TIFFTAG_GROUP4OPTIONS,
        TIFFTAG_PREDICTOR,        TIFFTAG_TILEWIDTH,       TIFFTAG_TILELENGTH,
        TIFFTAG_EXTRASAMPLES,     TIFFTAG_SAMPLEFORMAT,    TIFFTAG_JPEGTABLES,
        TIFFTAG_YCBCRSUBSAMPLING, TIFFTAG_MATTEING,        TIFFTAG_DATATYPE,
        TIFFTAG_IMAGEDEPTH,       TIFFTAG_TILEDEPTH,       TIFFTAG_LERC_PARAMETERS};
    for (size_t i = 0; i < SM_COUNT(ids); i++)
        if (ids[i] == id) return true;
    return false;
}

/* Values that are too many to compare count as equal only if they are in the same place. */
static sm_status sign(sm_tiff_stream *stream, uint64_t id, sm_tiff_tag tag, uint64_t *signature,
                      sm_error *err)
{
    unsigned char values[SM_TIFF_WINDOW_BYTES];
    const uint64_t bytes = sm_mul(tag.count, tag.item_bytes),
                   head[] = {id, tag.count, bytes > sizeof values ? tag.offset : 0};
    *signature = sm_hash(*signature, head, sizeof head);
    if (bytes > sizeof values) return SM_OK;
    SM_TRY(sm_tiff_read(stream, values, bytes, tag.offset, err));
    *signature = sm_hash(*signature, values, bytes);
    return SM_OK;
}

static sm_status read_entry(sm_tiff_stream *stream, uint64_t at, sm_tiff_directory *directory,
                            sm_error *err)
{
    const uint64_t word = word_bytes(stream);
    unsigned char entry[20];
    SM_TRY(sm_tiff_read(stream, entry, 4 + 2 * word, at, err));
    const uint64_t id = number_at(stream, entry, 2);
    sm_tiff_tag tag = {.offset = at + 4 + word,
                       .count = number_at(stream, entry + 4, word),
                       .item_bytes =
                           (uint64_t)TIFFDataWidth((TIFFDataType)number_at(stream, entry + 2, 2))};
    if (sm_mul(tag.count, tag.item_bytes) > word)
        tag.offset = number_at(stream, entry + 4 + word, word);

    switch (id) {
    case TIFFTAG_STRIPOFFSETS:
    case TIFFTAG_TILEOFFSETS: directory->offsets = tag; break;
    case TIFFTAG_STRIPBYTECOUNTS:
    case TIFFTAG_TILEBYTECOUNTS: directory->sizes = tag; break;
    case TIFFTAG_IMAGEDESCRIPTION:
        directory->descriptions[directory->descriptions[0].offset != 0] = tag;
        break;
    case TAG_GDAL_NODATA: directory->nodata = tag; break;
    case TIFFTAG_PREDICTOR:
        SM_TRY(sm_tiff_read_item(stream, tag, 0, &directory->predictor, err));
        break;
    default: note_maker(id, directory);
    }
    return shapes_decoding(id) ? sign(stream, id, tag, &directory->signature, err) : SM_OK;
}

sm_status sm_tiff_read_directory(sm_tiff_stream *stream, uint64_t offset,
                                 sm_tiff_directory *directory, sm_error *err)
{
    if (directory->offset == offset) return SM_OK;
    const uint64_t word = word_bytes(stream);
    uint64_t at, end;
    *directory = (sm_tiff_directory){.predictor = PREDICTOR_NONE};
    SM_TRY(find_entries(stream, offset, &at, &end, err));
    for (; at < end; at += 4 + 2 * word) SM_TRY(read_entry(stream, at, directory, err));
    SM_TRY(read_number(stream, word, end, &directory->next, err));
    directory->offset = offset;
    return SM_OK;
}

sm_status sm_tiff_walk(sm_tiff_stream *stream, sm_text *offsets, sm_error *err)
{
    /* A loop comes back to a mark that moves on at each power of two. */
    uint64_t mark = 0, start, end;
    for (uint64_t at = stream->first_directory, count = 1; at; count++) {
        if (at == mark) return sm_fail(err, SM_INVALID, "it is damaged: its pages form a loop");
        if (count > SM_TIFF_MAX_PAGES)
            return sm_fail(err, SM_INVALID, "it has over %d pages", SM_TIFF_MAX_PAGES);
        if ((count & (count - 1)) == 0) mark = at;
        sm_text_append(offsets, &at, sizeof at);
        SM_TRY(find_entries(stream, at, &start, &end, err));
        SM_TRY(read_number(stream, word_bytes(stream), end, &at, err));
    }
    return sm_text_check(offsets, err);
}
