/* Files of bare values, which the job describes since they cannot. Local. */
#pragma once

#include "format/source.h"
#include "storage/storage.h"

typedef struct {
    sm_type type;
    bool swapped, fortran;
    int ndim;
    uint64_t shape[SM_MAX_DIMS]; /* 0 for the one length, if any, that the file's size decides */
    uint64_t offset;
} sm_raw;

/* The flat array in a file. Fails unless it ends where the file does. */
sm_status sm_raw_describe(const sm_raw *raw, const sm_blob *file, sm_array_info *info,
                          sm_error *err);
