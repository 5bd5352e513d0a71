/* Warnings, collected where they arise and shown once. */
#pragma once

#include "base/text.h"

/* Starts zeroed. Holds texts one after another, each with its NUL. */
typedef struct {
    sm_text texts;
    size_t count;
} sm_notes;

/* Adds a warning, unless it is there already or there are too many to read. `notes` may be NULL. */
void sm_warn(sm_notes *notes, const char *format, ...) SM_PRINTF(2, 3);

/* The warning after `previous`, or the first after NULL; NULL at the end. */
const char *sm_notes_next(const sm_notes *notes, const char *previous);

void sm_notes_free(sm_notes *notes);
