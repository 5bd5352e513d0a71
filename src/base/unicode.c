#include "base/unicode.h"

#include <string.h>

static uint32_t unit_at(const unsigned char *data, bool big_endian)
{
    return (uint32_t)data[!big_endian] << 8 | data[big_endian];
}

/* Lone surrogates and a stray last byte become invalid UTF-8. */
static void append_utf16(sm_text *text, const unsigned char *data, size_t bytes, bool big_endian)
{
    for (size_t at = 0; at + 2 <= bytes; at += 2) {
        uint32_t point = unit_at(data + at, big_endian);
        const uint32_t next = at + 4 <= bytes ? unit_at(data + at + 2, big_endian) : 0;
        if ((point & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            point = 0x10000 + ((point & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        sm_text_append_code_point(text, point);
    }
    if (bytes % 2) sm_text_append(text, "\xFF", 1);
}

/* Without a mark, UTF-16 shows by the zero byte of its first character, as YAML prescribes. */
void sm_text_append_decoded(sm_text *text, const void *content, size_t bytes)
{
    const unsigned char *data = content;
    const bool big = bytes >= 2 && (unit_at(data, true) == 0xFEFF || data[0] == 0);
    if (big || (bytes >= 2 && (unit_at(data, false) == 0xFEFF || data[1] == 0))) {
        const size_t mark = unit_at(data, big) == 0xFEFF ? 2 : 0;
        append_utf16(text, data + mark, bytes - mark, big);
    } else {
        const size_t mark = bytes >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        sm_text_append(text, data + mark, bytes - mark);
    }
}
