#include "format/raw.h"

#include "format/backend.h"

#include <inttypes.h>

static sm_phrase show_layout(const sm_raw *raw)
{
    sm_phrase phrase = {""};
    sm_phrase_append(&phrase, "%s of shape [", sm_type_name(raw->type));
    for (int a = 0; a < raw->ndim; a++)
        sm_phrase_append(&phrase, "%s%" PRId64, a ? ", " : "",
                         raw->shape[a] ? (int64_t)raw->shape[a] : -1);
    sm_phrase_append(&phrase, "]");
    if (raw->offset) sm_phrase_append(&phrase, " after an offset of %" PRIu64, raw->offset);
    return phrase;
}

static sm_status fit_shape(const sm_raw *raw, const char *path, uint64_t file_bytes,
                           uint64_t *shape, sm_error *err)
{
    uint64_t bytes = sm_type_bytes(raw->type);
    for (int a = 0; a < raw->ndim; a++) bytes *= sm_max(1, raw->shape[a]);
    const uint64_t value_bytes = sm_less(file_bytes, raw->offset), steps = value_bytes / bytes;
    for (int a = 0; a < raw->ndim; a++) shape[a] = raw->shape[a] ? raw->shape[a] : steps;

    const uint64_t end = raw->offset + sm_type_bytes(raw->type) * sm_product(raw->ndim, shape);
    if (end == file_bytes) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s has %" PRIu64 " bytes, which for %s is %" PRIu64
                   " too %s; check the dtype, shape and offset of raw, and that the file is whole",
                   path, file_bytes, show_layout(raw).text,
                   sm_max(end, file_bytes) - sm_min(end, file_bytes),
                   end > file_bytes ? "few" : "many");
}

sm_status sm_raw_describe(const sm_raw *raw, const sm_blob *file, sm_array_info *info,
                          sm_error *err)
{
    if (file->stat.kind != SM_STORED_FILE)
        return sm_fail(err, SM_INVALID, "%s is not a file, which raw needs", file->path);
    *info = (sm_array_info){.type = raw->type,
                            .ndim = raw->ndim,
                            .layout = SM_LAYOUT_FLAT,
                            .offset = raw->offset,
                            .fortran = raw->fortran,
                            .swapped = raw->swapped,
                            .stamp = file->stat.stamp};
    SM_TRY(fit_shape(raw, file->path, file->stat.bytes, info->shape, err));
    sm_info_one_chunk(info);
    return SM_OK;
}
