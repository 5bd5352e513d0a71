#include "format/stamps.h"

#include <string.h>

void sm_stamps_add(sm_stamps *stamps, const char *path, uint64_t stamp)
{
    sm_stamped first = {0};
    if (sm_stamps_next(stamps, &first) && first.stamp == stamp && strcmp(first.path, path) == 0)
        return;
    sm_text_append(&stamps->records, &stamp, sizeof stamp);
    sm_text_append(&stamps->records, path, strlen(path) + 1);
}

void sm_stamps_add_all(sm_stamps *stamps, const sm_stamps *more)
{
    stamps->records.failed |= more->records.failed;
    for (sm_stamped file = {0}; sm_stamps_next(more, &file);)
        sm_stamps_add(stamps, file.path, file.stamp);
}

bool sm_stamps_next(const sm_stamps *stamps, sm_stamped *file)
{
    const sm_text *records = &stamps->records;
    const size_t at =
        file->path ? (size_t)(file->path - records->data) + strlen(file->path) + 1 : 0;
    if (records->failed || at == records->size) return false;
    memcpy(&file->stamp, records->data + at, sizeof file->stamp);
    file->path = records->data + at + sizeof file->stamp;
    return true;
}

void sm_stamps_free(sm_stamps *stamps)
{
    sm_text_free(&stamps->records);
}
