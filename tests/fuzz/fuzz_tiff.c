/* The input is a TIFF file. Its layout is found, and the first chunks are fetched. */
#include "base/checked.h"
#include "format/backend.h"
#include "format/spans.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_CHUNKS = 32 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sm_error err;

static void check_inside(const sm_array_info *info, size_t size)
{
    sm_flat flat;
    sm_flat_of(info, &flat);
    uint64_t end = info->offset + flat.item_bytes;
    for (int a = 0; a < flat.ndim; a++)
        end = sm_add(end, sm_mul(flat.shape[a] - 1, flat.strides[a]));
    if (end > size) abort();
}

static void fetch_some(sm_array *array, const sm_array_info *info)
{
    const uint64_t bytes = sm_product(info->ndim, info->chunk) * sm_type_bytes(info->type);
    if (sm_add(bytes, info->work_bytes) > 16 * SM_MIB) return;
    const sm_box whole = sm_box_whole(info->ndim, info->shape);
    sm_cutting cutting = sm_cutting_begin(&whole, info->chunk);
    sm_decoder decoder = {0};
    void *room = malloc(bytes);
    int fetched = 0;
    do {
        const sm_box needed = sm_cutting_part(&cutting);
        sm_fetch fetch = {
            .index = cutting.index, .needed = &needed, .room = room, .decoder = &decoder};
        array->source->ops->hint(array, cutting.index);
        (void)array->source->ops->fetch(array, &fetch, &err);
    } while (++fetched < MOST_CHUNKS && sm_cutting_next(&cutting));
    free(room);
    sm_decoder_free(&decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[32];
    const int fd = memfd_create("tiff", 0);
    if (write(fd, data, size) != (ssize_t)size) abort();
    snprintf(path, sizeof path, "/dev/fd/%d", fd);

    sm_blob blob = {0};
    sm_source *source = NULL;
    sm_array *array = NULL;
    sm_array_info info;
    if (sm_blob_open(path, &blob, &err) != SM_OK) abort();
    if (sm_tiff_source_open(&blob, &source, &err) == SM_OK &&
        source->ops->open_array(source, "", &info, &array, &err) == SM_OK) {
        if (info.layout == SM_LAYOUT_FLAT)
            check_inside(&info, size);
        else
            fetch_some(array, &info);
    }
    sm_array_close(array);
    sm_source_close(source);
    sm_blob_close(&blob);
    close(fd);
    return 0;
}
