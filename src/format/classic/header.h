/* The header of a classic netCDF file: CDF-1, CDF-2 or CDF-5. Pure. */
#pragma once

#include "format/source.h"

typedef struct {
    const char *name;
    uint64_t length; /* of the unlimited one: the number of records */
    bool unlimited;
} sm_classic_dim;

typedef struct {
    const char *name;
    sm_type type;
    uint64_t ndim;
    const sm_classic_dim **dims;
    sm_attrs attrs;
    bool in_records; /* its first dimension is the unlimited one */
    uint64_t offset;
    uint64_t bytes; /* of its values in one record, or else of all; without padding */
} sm_classic_variable;

typedef struct {
    sm_classic_dim *dims;
    sm_classic_variable *variables;
    uint64_t dim_count, variable_count;
    sm_attrs attrs;
    uint64_t records, record_bytes;
} sm_classic_header;

/* Parses the first `bytes` bytes of a file, and checks that all variables lie inside it. If they do
 * not hold the whole header, it fails and sets `*wants_more`. The header lives in `arena`. */
sm_status sm_classic_header_parse(const void *data, uint64_t bytes, uint64_t file_bytes,
                                  sm_arena *arena, sm_classic_header *header, bool *wants_more,
                                  sm_error *err);
