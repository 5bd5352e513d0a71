/* The few input files that a rank keeps open. Every call is local. */
#pragma once

#include "base/checked.h"
#include "base/notes.h"
#include "format/source.h"
#include "storage/storage.h"

/* How many are kept open, and how many more of each a caller can ask for. */
enum { SM_OPEN_FILES = 4, SM_OPEN_ARRAYS = 8, SM_MOST_EXTRA_HANDLES = 56 };

#define SM_HANDLE_BYTES (2 * SM_MIB) /* that a library may hold for an open file and array */

typedef struct {
    char *name; /* NULL if the entry is free */
    const struct sm_open_file *file;
    sm_array *array;
    sm_array_info info;
    uint64_t last_use;

    /* What the caller has learned from its fetches. */
    bool in_order; /* whole chunks are decoded to their room in C order */
} sm_open_array;

typedef struct sm_open_file {
    char *path; /* NULL if the entry is free */
    sm_blob blob;
    sm_source *source;
    uint64_t last_use;
} sm_open_file;

/* Starts zeroed. What a call gives stays open for the next SM_OPEN_FILES - 1 calls at least. */
typedef struct {
    sm_open_file files[SM_OPEN_FILES + SM_MOST_EXTRA_HANDLES];
    sm_open_array arrays[SM_OPEN_ARRAYS + SM_MOST_EXTRA_HANDLES];
    size_t extra; /* of each that may be used, until all are closed */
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
