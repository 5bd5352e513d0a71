/* A list of files, each with its stamp (sm_path_stamp) from when it was added. All local. */
#pragma once

#include "base/text.h"

/* Starts zeroed. After running out of memory, sm_text_check fails on `records`. */
typedef struct {
    sm_text records;
} sm_stamps;

typedef struct {
    const char *path;
    uint64_t stamp; /* 0 if there was no such file */
} sm_stamped;

/* Does not repeat the list's first file. */
void sm_stamps_add(sm_stamps *stamps, const char *path, uint64_t stamp);
void sm_stamps_add_all(sm_stamps *stamps, const sm_stamps *more);

/* Moves `file`, which starts zeroed, to the next in the list. Gives false at the end. */
bool sm_stamps_next(const sm_stamps *stamps, sm_stamped *file);

void sm_stamps_free(sm_stamps *stamps);
