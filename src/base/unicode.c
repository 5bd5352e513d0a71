#include "base/unicode.h"

#include <iconv.h>
#include <string.h>

/* Where the UTF-16 is not valid, the text ends with a NUL, which no text file holds. */
static void append_utf16(sm_text *text, const char *data, size_t bytes, const char *encoding)
{
    size_t room = 2 * bytes;
    char *in = (char *)data, *out = sm_text_extend(text, room);
    const iconv_t converter = iconv_open("UTF-8", encoding);
    text->failed |= (intptr_t)converter == -1;
    if (!text->failed && iconv(converter, &in, &bytes, &out, &room) == (size_t)-1) *out++ = '\0';
    if ((intptr_t)converter != -1) iconv_close(converter);
    if (text->failed) return;
    *out = '\0';
    text->size = (size_t)(out - text->data);
}

/* Without a mark, UTF-16 shows by the zero byte of its first character, as YAML prescribes. */
void sm_text_append_decoded(sm_text *text, const void *content, size_t bytes)
{
    const char *data = content;
    const bool big = bytes >= 2 && memcmp(data, "\xFE\xFF", 2) == 0,
               little = bytes >= 2 && memcmp(data, "\xFF\xFE", 2) == 0;
    if (big || little) {
        append_utf16(text, data + 2, bytes - 2, big ? "UTF-16BE" : "UTF-16LE");
    } else if (bytes >= 2 && (!data[0] || !data[1])) {
        append_utf16(text, data, bytes, data[0] ? "UTF-16LE" : "UTF-16BE");
    } else {
        const size_t mark = bytes >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        sm_text_append(text, data + mark, bytes - mark);
    }
}

sm_status sm_copy_as_utf8(const char *text, size_t bytes, sm_arena *arena, const char **copy,
                          sm_error *err)
{
    const char *at = *copy = sm_arena_copy(arena, text, strnlen(text, bytes));
    if (!at) return sm_fail_memory(err);
    while (*at && sm_utf8_length(at)) at += sm_utf8_length(at);
    if (!*at) return SM_OK;

    sm_text repaired = {0};
    sm_text_append_utf8(&repaired, *copy);
    sm_status rc = sm_text_check(&repaired, err);
    if (rc == SM_OK) rc = sm_arena_print(arena, copy, err, "%s", repaired.data);
    sm_text_free(&repaired);
    return rc;
}
