/* The few input files that a rank keeps open. Every call is local. */
#pragma once

#include "base/notes.h"
#include "format/source.h"
#include "storage/storage.h"

enum { SM_OPEN_FILES = 4, SM_OPEN_ARRAYS = 4 };

typedef struct {
    char *name; /* NULL if the entry is free */
    sm_array *array;
    sm_array_info info;
    uint64_t last_use;

    /* What the caller has learned from its fetches. */
    bool in_order; /* whole chunks are decoded to their room in C order */
} sm_open_array;

typedef struct {
    char *path; /* NULL if the entry is free */
    sm_blob blob;
    sm_source *source;
    sm_open_array arrays[SM_OPEN_ARRAYS];
    uint64_t last_use;
} sm_open_file;

/* Starts zeroed. What a call gives stays open for the next SM_OPEN_FILES - 1 calls at least. */
typedef struct {
    sm_open_file files[SM_OPEN_FILES];
    uint64_t clock;
    sm_notes *notes;
} sm_handles;

sm_status sm_handles_blob(sm_handles *handles, const char *path, const sm_blob **blob,
                          sm_error *err);
sm_status sm_handles_source(sm_handles *handles, const char *path, sm_source **source,
                            sm_error *err);
sm_status sm_handles_array(sm_handles *handles, const char *path, const char *name,
                           sm_open_array **array, sm_error *err);

/* Adds the files behind an array, as they were when it was opened. */
sm_status sm_handles_stamps(sm_handles *handles, const char *path, const char *name,
                            sm_stamps *stamps, sm_error *err);

/* Closes everything; the handles can be used again. */
void sm_handles_close(sm_handles *handles);
