/* Where the characters of a YAML value stand in the job file. YAML changes only blanks, quotes and
 * escapes, so the value's other characters are those of the file, in order. All local. */
#pragma once

#include "job/syntax.h"

typedef struct {
    const char *name, *text; /* of the whole file */
    size_t start;            /* the byte at which the value begins, past any quote or | */
    char style;              /* one of | > ' and ", or 0 for a plain value */
} sm_text_origin;

/* Walks a value and its file side by side. */
typedef struct {
    const char *name;
    char style;
    const char *value, *file; /* the next character of each */
    const char *line_start;
    int line_number, column;    /* of `file` */
    const sm_source_line *line; /* the last one given out */
    sm_arena *arena;
} sm_locator;

sm_locator sm_locator_start(const sm_text_origin *origin, const char *value, sm_arena *arena);

/* The position of the value's character at `place`, which is never before the last one asked for.
 * That of a blank is just after the character before it. */
sm_status sm_locate(sm_locator *locator, const char *place, sm_position *at, sm_error *err);
