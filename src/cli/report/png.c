#include "cli/report/png.h"

#include <libdeflate.h>
#include <stdlib.h>

static void append_word(sm_text *out, uint32_t word)
{
    const uint32_t big_endian = __builtin_bswap32(word);
    sm_text_append(out, &big_endian, sizeof big_endian);
}

static void append_chunk(sm_text *png, const char *type, const void *data, size_t bytes)
{
    append_word(png, (uint32_t)bytes);
    sm_text_append(png, type, 4);
    sm_text_append(png, data, bytes);
    append_word(png, libdeflate_crc32(libdeflate_crc32(0, type, 4), data, bytes));
}

static void append_header(sm_text *png, uint32_t rows, uint32_t columns)
{
    enum { INDEXED_COLOUR = 3 };
    const struct __attribute__((packed)) {
        uint32_t width, height;
        uint8_t depth, colour, compression, filter, interlace;
    } header = {__builtin_bswap32(columns), __builtin_bswap32(rows), 8, INDEXED_COLOUR, 0, 0, 0};
    sm_text_append(png, "\x89PNG\r\n\x1a\n", 8);
    append_chunk(png, "IHDR", &header, sizeof header);
}

static void append_pixels(sm_text *png, const uint8_t *pixels, uint32_t rows, uint32_t columns)
{
    sm_text lines = {0};
    for (size_t row = 0; row < rows; row++) {
        sm_text_append(&lines, "", 1); /* the row's filter: none */
        sm_text_append(&lines, pixels + row * columns, columns);
    }
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    const size_t room = libdeflate_zlib_compress_bound(NULL, lines.size);
    void *packed = malloc(room);
    if (compressor && packed && !lines.failed)
        append_chunk(png, "IDAT", packed,
                     libdeflate_zlib_compress(compressor, lines.data, lines.size, packed, room));
    else
        png->failed = true;
    free(packed);
    libdeflate_free_compressor(compressor);
    sm_text_free(&lines);
}

void sm_png_append_uri(sm_text *out, const uint8_t *pixels, uint32_t rows, uint32_t columns,
                       const sm_palette *palette)
{
    sm_text png = {0};
    append_header(&png, rows, columns);
    append_chunk(&png, "PLTE", palette->rgb, sizeof palette->rgb);
    append_pixels(&png, pixels, rows, columns);
    append_chunk(&png, "IEND", "", 0);
    sm_text_print(out, "data:image/png;base64,");
    sm_text_append_base64(out, png.data, png.size);
    out->failed |= png.failed;
    sm_text_free(&png);
}
