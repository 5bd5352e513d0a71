#include "format/tiff/page.h"

#include "base/checked.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

/* libtiff remembers each directory that it has seen, so it is started afresh now and then. */
enum { MOST_VISITS = 1024 };

static tmsize_t client_read(thandle_t handle, void *data, tmsize_t wanted)
{
    sm_tiff_page *page = handle;
    sm_error cause;
    if (sm_tiff_read(&page->stream, data, (uint64_t)wanted, page->position, &cause) != SM_OK) {
        if (!page->failure.code) page->failure = cause;
        return 0;
    }
    page->position += (uint64_t)wanted;
    return wanted;
}

static tmsize_t client_write(thandle_t handle, void *data, tmsize_t bytes)
{
    (void)handle, (void)data, (void)bytes;
    return 0;
}

static toff_t client_size(thandle_t handle)
{
    return ((sm_tiff_page *)handle)->stream.blob->stat.bytes;
}

static toff_t client_seek(thandle_t handle, toff_t offset, int whence)
{
    sm_tiff_page *page = handle;
    const toff_t from = whence == SEEK_CUR ? page->position : 0;
    return page->position = offset + (whence == SEEK_END ? client_size(handle) : from);
}

static int client_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

SM_PRINTF(4, 0)
static int note_error(TIFF *library, void *user, const char *module, const char *format,
                      va_list args)
{
    (void)library, (void)module;
    sm_error *failure = &((sm_tiff_page *)user)->failure;
    if (failure->code) return 1;
    sm_error_set(failure, SM_INVALID, "libtiff says: ");
    sm_string_append(failure->message, sizeof failure->message, format, args);
    return 1;
}

/* Codecs only warn of some damage, and make up the values. */
SM_PRINTF(4, 0)
static int note_warning(TIFF *library, void *user, const char *module, const char *format,
                        va_list args)
{
    static const char *const harmless[] = {"Old-style LZW", "JPEG strip size exceeds",
                                           "The JPEG strip/tile is encoded with progressive"};
    for (size_t i = 0; i < SM_COUNT(harmless); i++)
        if (strncmp(format, harmless[i], strlen(harmless[i])) == 0) return 1;
    return ((sm_tiff_page *)user)->decoding ? note_error(library, user, module, format, args) : 1;
}

static sm_status fail_in_library(sm_tiff_page *page, sm_error *err)
{
    if (!page->failure.code) sm_error_set(&page->failure, SM_INVALID, "libtiff cannot read it");
    *err = page->failure;
    sm_tiff_page_release(page);
    return err->code;
}

static sm_status start_library(sm_tiff_page *page, sm_error *err)
{
    sm_tiff_page_release(page);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return sm_fail_memory(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, page);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note_warning, page);
    /* It is to read the header only, map nothing, and leave strips as they are. */
    page->library = TIFFClientOpenExt("TIFF", "rhmc", page, client_read, client_write, client_seek,
                                      client_close, client_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return page->library ? SM_OK : fail_in_library(page, err);
}

void sm_tiff_page_release(sm_tiff_page *page)
{
    if (page->library) TIFFClose(page->library);
    page->library = NULL;
    page->position = page->visits = 0;
}

static uint16_t short_field(TIFF *library, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(library, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *library, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(library, tag, &value);
    return value;
}

static void read_form(sm_tiff_page *page)
{
    TIFF *library = page->library;
    const bool tiled = TIFFIsTiled(library),
               separate = short_field(library, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const uint64_t height = long_field(library, TIFFTAG_IMAGELENGTH),
                   values = short_field(library, TIFFTAG_SAMPLESPERPIXEL);
    page->form = (sm_tiff_form){
        .height = height,
        .width = long_field(library, TIFFTAG_IMAGEWIDTH),
        .planes = separate ? values : 1,
        .samples = separate ? 1 : values,
        .segment_height = tiled ? long_field(library, TIFFTAG_TILELENGTH)
                                : sm_min(height, long_field(library, TIFFTAG_ROWSPERSTRIP)),
        .segment_width = long_field(library, tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH),
        .tiled = tiled,
        .bits = short_field(library, TIFFTAG_BITSPERSAMPLE),
        .sample_format = short_field(library, TIFFTAG_SAMPLEFORMAT),
        .compression = short_field(library, TIFFTAG_COMPRESSION),
        .predictor = (uint16_t)page->directory.predictor,
        .photometric = short_field(library, TIFFTAG_PHOTOMETRIC),
        .fill_order = short_field(library, TIFFTAG_FILLORDER)};
    uint16_t *kinds;
    TIFFGetFieldDefaulted(library, TIFFTAG_EXTRASAMPLES, &page->form.extra_samples, &kinds);
    page->reduced =
        long_field(library, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
}

sm_status sm_tiff_page_go(sm_tiff_page *page, uint64_t offset, sm_error *err)
{
    SM_TRY(sm_tiff_read_directory(&page->stream, offset, &page->directory, err));
    if (page->library && page->signature == page->directory.signature) return SM_OK;
    page->failure.code = SM_OK;
    if (!page->library || ++page->visits == MOST_VISITS) SM_TRY(start_library(page, err));
    /* The library goes on without a tag that it could not read, but storage may not fail. */
    if (!TIFFSetSubDirectory(page->library, offset) || page->failure.code == SM_FAILED)
        return fail_in_library(page, err);
    read_form(page);
    if (page->form.compression == COMPRESSION_JPEG && page->form.photometric == PHOTOMETRIC_YCBCR)
        TIFFSetField(page->library, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    page->signature = page->directory.signature;
    return SM_OK;
}

static sm_type type_of(const sm_tiff_form *form)
{
    const uint64_t bits = form->bits, bytes = bits % 8 ? 0 : bits / 8;
    switch (form->sample_format) {
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
        return bits == 1 ? SM_BOOL : sm_type_of('u', bits < 16 ? sm_ceil_div(bits, 8) : bytes);
    case SAMPLEFORMAT_INT: return sm_type_of('i', bytes);
    case SAMPLEFORMAT_IEEEFP: return sm_type_of('f', bytes);
    case SAMPLEFORMAT_COMPLEXIEEEFP: return sm_type_of('c', bytes);
    default: return SM_TYPE_NONE;
    }
}

static sm_status check_codec(const sm_tiff_form *form, sm_error *err)
{
    const uint16_t codec = form->compression;
    if (!TIFFIsCODECConfigured(codec))
        return sm_fail(err, SM_INVALID, "the libtiff of this build lacks its compression, %s",
                       sm_tiff_show_compression(form).text);
    /* With any other codec, libtiff would leave a predictor's differences as they are. */
    const bool predicts = codec == COMPRESSION_LZW || codec == COMPRESSION_ADOBE_DEFLATE ||
                          codec == COMPRESSION_DEFLATE || codec == COMPRESSION_ZSTD ||
                          codec == COMPRESSION_LZMA;
    if (codec == COMPRESSION_OJPEG || codec == COMPRESSION_SGILOG ||
        codec == COMPRESSION_SGILOG24 || codec == COMPRESSION_PIXARLOG ||
        (form->predictor != PREDICTOR_NONE && !predicts) ||
        form->predictor > PREDICTOR_FLOATINGPOINT)
        return sm_fail(err, SM_INVALID, "its compression (%s) cannot be read",
                       sm_tiff_show_compression(form).text);
    return SM_OK;
}

sm_status sm_tiff_page_check(sm_tiff_page *page, sm_type *type, sm_error *err)
{
    const sm_tiff_form *form = &page->form;
    *type = type_of(form);
    if (*type == SM_TYPE_NONE)
        return sm_fail(err, SM_INVALID,
                       "it holds values of %d bits in sample format %d, which slabmill cannot read",
                       form->bits, form->sample_format);
    SM_TRY(check_codec(form, err));
    if (long_field(page->library, TIFFTAG_IMAGEDEPTH) > 1)
        return sm_fail(err, SM_INVALID, "its pages are volumes, which slabmill cannot read");
    const uint64_t bytes = sm_mul(sm_tiff_row_bytes(form), form->segment_height);
    if (bytes == 0 || form->height == 0 || form->width == 0 || bytes > SM_MAX_EXTENT)
        return sm_fail(err, SM_INVALID, "it is damaged: its size is impossible");
    if (bytes != (form->tiled ? TIFFTileSize64 : TIFFStripSize64)(page->library))
        return sm_fail(err, SM_INVALID, "its colours are subsampled, which only JPEG's may be");
    if (page->directory.offsets.count >= sm_tiff_segment_count(form)) return SM_OK;
    return sm_fail(err, SM_INVALID, "it is damaged: it lists %" PRIu64 " of its %" PRIu64 " %s",
                   page->directory.offsets.count, sm_tiff_segment_count(form),
                   form->tiled ? "tiles" : "strips");
}

sm_status sm_tiff_locate(sm_tiff_stream *stream, const sm_tiff_directory *directory,
                         const sm_tiff_form *form, uint64_t segment, uint64_t *offset,
                         uint64_t *bytes, sm_error *err)
{
    const bool compressed = form->compression != COMPRESSION_NONE;
    const uint64_t least =
        compressed ? 1 : sm_tiff_row_bytes(form) * sm_tiff_segment_rows(form, segment);
    SM_TRY(sm_tiff_read_item(stream, directory->offsets, segment, offset, err));
    /* Some writers give no size, or a wrong one, for a single strip that needs none. */
    *bytes = *offset ? least : 0;
    if (compressed || directory->offsets.count > 1)
        SM_TRY(sm_tiff_read_item(stream, directory->sizes, segment, bytes, err));
    if ((*offset || *bytes) && (!*offset || *bytes < least))
        return sm_fail(err, SM_INVALID, "it is damaged: a strip or tile is incomplete");
    if (!compressed && *bytes) *bytes = least;
    return sm_tiff_check_inside(stream, *bytes, *offset, err);
}

sm_status sm_tiff_page_decode(sm_tiff_page *page, uint64_t segment, void *stored,
                              uint64_t stored_bytes, void *rows, uint64_t bytes, sm_error *err)
{
    page->failure.code = SM_OK;
    page->decoding = true;
    const bool done = TIFFReadFromUserBuffer(page->library, (uint32_t)segment, stored,
                                             (tmsize_t)stored_bytes, rows, (tmsize_t)bytes);
    page->decoding = false;
    return done && !page->failure.code ? SM_OK : fail_in_library(page, err);
}

uint64_t sm_tiff_segments_down(const sm_tiff_form *form)
{
    return sm_ceil_div(form->height, form->segment_height);
}

uint64_t sm_tiff_segments_across(const sm_tiff_form *form)
{
    return sm_ceil_div(form->width, form->segment_width);
}

uint64_t sm_tiff_segment_count(const sm_tiff_form *form)
{
    return sm_mul(form->planes, sm_tiff_segments_down(form) * sm_tiff_segments_across(form));
}

uint64_t sm_tiff_row_bytes(const sm_tiff_form *form)
{
    return sm_ceil_div(sm_mul(form->segment_width * form->samples, form->bits), 8);
}

uint64_t sm_tiff_segment_rows(const sm_tiff_form *form, uint64_t segment)
{
    if (form->tiled) return form->segment_height;
    const uint64_t top = segment % sm_tiff_segments_down(form) * form->segment_height;
    return sm_min(form->segment_height, form->height - top);
}

sm_phrase sm_tiff_show_compression(const sm_tiff_form *form)
{
    const TIFFCodec *codec = TIFFFindCODEC(form->compression);
    sm_phrase phrase = {""};
    if (codec)
        sm_phrase_append(&phrase, "%s", codec->name);
    else
        sm_phrase_append(&phrase, "number %d", form->compression);
    for (char *c = phrase.text; *c; c++) *c = (char)tolower((unsigned char)*c);
    if (form->predictor != PREDICTOR_NONE)
        sm_phrase_append(&phrase, ", predictor %d", form->predictor);
    return phrase;
}
