/* The input is a classic netCDF file. */
#include "base/checked.h"
#include "format/classic/header.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_inside(const sm_classic_header *header, const sm_classic_variable *v, size_t size)
{
    const uint64_t records = v->in_records ? header->records : 1;
    if (records == 0) return;
    if (v->in_records && v->bytes > header->record_bytes) abort();
    if (sm_add(sm_add(v->offset, v->bytes), sm_mul(records - 1, header->record_bytes)) > size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_arena arena = {0};
    sm_classic_header header;
    bool wants_more;
    sm_error err;
    if (sm_classic_header_parse(data, size, size, &arena, &header, &wants_more, &err) == SM_OK)
        for (uint64_t i = 0; i < header.variable_count; i++)
            check_inside(&header, &header.variables[i], size);
    sm_arena_free(&arena);
    return 0;
}
