/* Job files as editors save them: in any encoding, with any kind of line end. */
#include "base/unicode.h"
#include "job/yaml.h"

#include <string.h>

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
    sm_text_append_decoded(&raw, data, bytes);
    sm_status rc = sm_text_check(&raw, err);
    if (rc == SM_OK) rc = tidy_lines(name, &raw, text, err);
    sm_text_free(&raw);
    return rc;
}
