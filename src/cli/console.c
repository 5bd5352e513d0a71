#include "cli/console.h"

#include <stdio.h>

/* Appends the character at `next`, and gives its length. */
static size_t append_character(sm_text *out, const char *next)
{
    const unsigned char *bytes = (const unsigned char *)next;
    const size_t length = (size_t)sm_utf8_length(next);
    if (length == 0 || bytes[0] < 0x20 || bytes[0] == 0x7F)
        sm_text_print(out, "\\x%02x", bytes[0]);
    else if (bytes[0] == 0xC2 && bytes[1] < 0xA0)
        sm_text_print(out, "\\u%04x", bytes[1]);
    else
        sm_text_append(out, next, length);
    return length ? length : 1;
}

void sm_console_append(sm_text *out, const char *string)
{
    while (*string) string += append_character(out, string);
}

void sm_console_say(const char *label, const char *message)
{
    sm_text line = {0};
    sm_text_print(&line, "slabmill: %s", label);
    while (*message) {
        if (*message != '\n')
            message += append_character(&line, message);
        else if (*++message)
            sm_text_print(&line, "\n  ");
    }
    sm_text_print(&line, "\n");
    fputs(line.failed ? "slabmill: error: out of memory\n" : line.data, stderr);
    sm_text_free(&line);
}

sm_status sm_console_answer(sm_text *text, sm_error *err)
{
    SM_TRY(sm_text_check(text, err));
    if (fwrite(text->data, 1, text->size, stdout) == text->size && fflush(stdout) == 0)
        return SM_OK;
    return sm_fail_errno(err, "cannot write to standard output");
}
