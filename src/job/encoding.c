/* Job files as editors save them: byte-order marks, UTF-16, and any kind of line end. */
#include "job/node.h"

#include <string.h>

static void append_code_point(sm_text *text, uint32_t point)
{
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    unsigned char bytes[4];
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = (unsigned char)(0x80 | (point & 0x3F));
    bytes[0] = (unsigned char)(leads[length] | point);
    sm_text_append(text, bytes, length);
}

static uint32_t unit_at(const unsigned char *data, bool big_endian)
{
    return (uint32_t)data[!big_endian] << 8 | data[big_endian];
}

/* Lone surrogates and a stray last byte become invalid UTF-8, which is then refused by line. */
static void append_utf16(sm_text *text, const unsigned char *data, size_t bytes, bool big_endian)
{
    for (size_t at = 0; at + 2 <= bytes; at += 2) {
        uint32_t point = unit_at(data + at, big_endian);
        const uint32_t next = at + 4 <= bytes ? unit_at(data + at + 2, big_endian) : 0;
        if ((point & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            point = 0x10000 + ((point & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        append_code_point(text, point);
    }
    if (bytes % 2) sm_text_append(text, "\xFF", 1);
}

/* Without a mark, UTF-16 shows by the zero byte of its first character, as YAML prescribes. */
static void append_as_utf8(sm_text *text, const unsigned char *data, size_t bytes)
{
    if (bytes >= 2 && (unit_at(data, true) == 0xFEFF || data[0] == 0))
        append_utf16(text, data, bytes, true);
    else if (bytes >= 2 && (unit_at(data, false) == 0xFEFF || data[1] == 0))
        append_utf16(text, data, bytes, false);
    else
        sm_text_append(text, data, bytes);
}

static bool is_text(const char *line, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        const int length = sm_utf8_length(line + at);
        if (!length || ((unsigned char)line[at] < ' ' && line[at] != '\t')) return false;
        at += (size_t)length;
    }
    return true;
}

/* libyaml refuses a tab on a line that is blank or only a comment, where it does no harm. */
static void append_line(sm_text *text, const char *line, size_t bytes)
{
    while (bytes && (line[bytes - 1] == ' ' || line[bytes - 1] == '\t')) bytes--;
    const size_t indent = strspn(line, " \t");
    const size_t skip = line[indent] == '#' && memchr(line, '\t', indent) ? indent : 0;
    sm_text_append(text, line + skip, bytes - skip);
    sm_text_append(text, "\n", 1);
}

static sm_status tidy_lines(const char *name, const sm_text *raw, sm_text *text, sm_error *err)
{
    const char *line = raw->data, *end = raw->data + raw->size;
    if (strncmp(line, "\xEF\xBB\xBF", 3) == 0) line += 3;
    for (size_t number = 1; line < end; number++) {
        const size_t bytes = strcspn(line, "\r\n");
        if (!is_text(line, bytes) || (line + bytes < end && line[bytes] == '\0'))
            return sm_fail(err, SM_INVALID,
                           "%s:%zu: this is not UTF-8 or UTF-16 text; a job is a YAML file, best "
                           "saved as UTF-8\n    %s",
                           name, number, sm_show_excerpt(line, bytes).text);
        append_line(text, line, bytes);
        line += bytes;
        if (line < end) line += line[0] == '\r' && line[1] == '\n' ? 2 : 1;
    }
    return sm_text_check(text, err);
}

sm_status sm_job_decode(const char *name, const void *data, size_t bytes, sm_text *text,
                        sm_error *err)
{
    sm_text raw = {0};
    append_as_utf8(&raw, data, bytes);
    sm_status rc = sm_text_check(&raw, err);
    if (rc == SM_OK) rc = tidy_lines(name, &raw, text, err);
    sm_text_free(&raw);
    return rc;
}
