#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NOTES = 40, MAX_NOTE_BYTES = 1024 };

void sm_warn(sm_notes *notes, const char *format, ...)
{
    if (!notes || notes->count > MAX_NOTES) return;
    char text[MAX_NOTE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    for (const char *known = NULL; (known = sm_notes_next(notes, known));)
        if (strcmp(known, text) == 0) return;
    if (notes->count++ == MAX_NOTES) snprintf(text, sizeof text, "further warnings are not shown");
    sm_text_append(&notes->texts, text, strlen(text) + 1);
}

const char *sm_notes_next(const sm_notes *notes, const char *previous)
{
    const size_t at = previous ? (size_t)(previous - notes->texts.data) + strlen(previous) + 1 : 0;
    return at < notes->texts.size ? notes->texts.data + at : NULL;
}

void sm_notes_free(sm_notes *notes)
{
    sm_text_free(&notes->texts);
    notes->count = 0;
}
