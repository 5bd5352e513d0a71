/* Reading values: chunks as they are stored where we can decode them, all else by the library. */
#include "format/hdf5/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SOURCES_OPEN = 16 };

/* Reads `box` into dense memory, leaving alone what lies beyond the stored extent. */
static sm_status read_box(const sm_hdf5_array *array, const sm_box *box, hid_t transfer,
                          void *values, sm_error *err)
{
    hsize_t start[SM_MAX_DIMS], count[SM_MAX_DIMS], shape[SM_MAX_DIMS], zero[SM_MAX_DIMS] = {0};
    for (int a = 0; a < box->ndim; a++) {
        start[a] = box->start[a];
        shape[a] = box->count[a];
        count[a] = sm_min(box->count[a], sm_less(array->extent[a], box->start[a]));
        if (count[a] == 0) return SM_OK;
    }
    const hid_t from = H5Dget_space(array->id), to = H5Screate_simple(box->ndim, shape, NULL);
    const bool selected =
        box->ndim == 0 ||
        (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
         H5Sselect_hyperslab(to, H5S_SELECT_SET, zero, NULL, count, NULL) >= 0);
    sm_status rc = SM_OK;
    if (!selected || H5Dread(array->id, array->form.memory, to, from, transfer, values) < 0)
        rc = sm_fail_hdf5(err, "cannot read the values at %s",
                          sm_show_shape(box->ndim, box->start).text);
    sm_hdf5_close(to);
    sm_hdf5_close(from);
    return rc;
}

/* The lowest free descriptor, or -1 if none is left. */
static int next_descriptor(void)
{
    const int fd = open("/", O_PATH | O_CLOEXEC);
    if (fd >= 0) close(fd);
    return fd;
}

/* The library keeps every source open until the dataset is closed, and when it has no descriptor
 * for another, or cannot read its metadata, gives fill values and reports success. */
static sm_status read_virtual(sm_hdf5_array *array, const sm_box *box, hid_t transfer, void *values,
                              sm_error *err)
{
    if (array->sources_open >= MOST_SOURCES_OPEN) {
        sm_hdf5_close(array->id);
        array->sources_open = 0;
        array->id = H5Dopen2(sm_hdf5_file_of(array)->id, array->link, H5P_DEFAULT);
        if (array->id < 0) return sm_fail_hdf5(err, "cannot open it again");
    }
    const int before = next_descriptor();
    errno = 0;
    SM_TRY(read_box(array, box, transfer, values, err));
    if (sm_is_disk_failure(errno)) return sm_fail_errno(err, "cannot read its virtual sources");
    const int after = next_descriptor();
    if (before < 0 || after < 0)
        return sm_fail(err, SM_FAILED, "its virtual sources need more open files; raise ulimit -n");
    array->sources_open += after - before;
    return SM_OK;
}

static sm_status read_by_library(sm_hdf5_array *array, const sm_box *box, hid_t transfer,
                                 void *values, sm_error *err)
{
    return array->layout == H5D_VIRTUAL ? read_virtual(array, box, transfer, values, err)
                                        : read_box(array, box, transfer, values, err);
}

static sm_status fetch_by_library(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err)
{
    const sm_box *box = fetch->needed;
    /* With H5D_FILL_TIME_NEVER, the library passes over what was never written. */
    sm_values_repeat(fetch->room, array->fill, sm_type_bytes(array->info.type), sm_box_volume(box));
    fetch->values = sm_slab_in(fetch->room, array->info.type, box, box->count);
    return read_by_library(array, box, H5P_DEFAULT, fetch->room, err);
}

static sm_box chunk_box(const sm_hdf5_array *array, const uint64_t *index, hsize_t *corner)
{
    sm_box box = sm_box_whole(array->info.ndim, array->info.chunk);
    for (int a = 0; a < box.ndim; a++) corner[a] = box.start[a] = index[a] * box.count[a];
    return box;
}

/* 0 for a chunk that was never written, but also where the index is damaged. */
static uint64_t stored_bytes_of(const sm_hdf5_array *array, const sm_box *box,
                                const hsize_t *corner)
{
    for (int a = 0; a < box->ndim; a++)
        if (box->start[a] >= array->extent[a]) return 0;
    hsize_t bytes = 0;
    return H5Dget_chunk_storage_size(array->id, corner, &bytes) < 0 ? 0 : bytes;
}

/* Adding up the sizes walks the whole index. Asking for one chunk fails if it alone is absent, and
 * gives no size if there is no index. */
static bool has_no_chunks(const sm_hdf5_array *array)
{
    const hsize_t first[SM_MAX_DIMS] = {0};
    hsize_t bytes = 0;
    return H5Dget_chunk_storage_size(array->id, first, &bytes) >= 0 && bytes == 0 &&
           H5Dget_storage_size(array->id) == 0;
}

static bool crosses(const sm_box *box, const uint64_t *extent)
{
    for (int a = 0; a < box->ndim; a++)
        if (box->start[a] + box->count[a] > extent[a]) return true;
    return false;
}

static bool read_stored(hid_t dataset, const hsize_t *corner, uint32_t *skipped, void *stored,
                        uint64_t bytes)
{
#if H5_VERSION_GE(2, 0, 0)
    size_t size = bytes;
    return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped, stored, &size) >= 0 &&
           size == bytes;
#else
    (void)bytes;
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, stored) >= 0;
#endif
}

static sm_status decode_chunk(const sm_hdf5_array *array, const sm_box *box, const hsize_t *corner,
                              sm_fetch *fetch, sm_error *err)
{
    const uint64_t bytes = array->form.item_bytes * sm_box_volume(box);
    void *stored;
    uint32_t skipped = 0;
    SM_TRY(sm_decoder_input(fetch->decoder, &array->chain, fetch->read_bytes, fetch->room, bytes,
                            &stored, err));
    if (!read_stored(array->id, corner, &skipped, stored, fetch->read_bytes))
        return sm_fail_hdf5(err, "cannot read it");
    if (array->plain_edges && crosses(box, array->extent)) skipped = UINT32_MAX;
    if (!skipped)
        return sm_decode(fetch->decoder, &array->chain, stored, fetch->read_bytes, fetch->room,
                         bytes, err);

    sm_chain applied = {0};
    for (int i = 0; i < array->chain.count; i++)
        if (!(skipped >> i & 1)) applied.stages[applied.count++] = array->chain.stages[i];
    return sm_decode(fetch->decoder, &applied, stored, fetch->read_bytes, fetch->room, bytes, err);
}

/* Where netCDF has lengthened an array, a stored chunk's padding has to read as the fill value. */
static void fill_beyond_extent(const sm_hdf5_array *array, const sm_slab *values)
{
    const uint64_t item_bytes = array->form.item_bytes;
    const sm_box *box = &values->box;
    uint64_t index[SM_MAX_DIMS] = {0};
    unsigned char *value = values->data;
    do {
        bool beyond = false;
        for (int a = 0; a < box->ndim; a++) beyond |= box->start[a] + index[a] >= array->extent[a];
        if (beyond) memcpy(value, array->fill, item_bytes);
        value += item_bytes;
    } while (sm_index_next(box->ndim, index, box->count));
}

static sm_status fetch_chunk(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err)
{
    hsize_t corner[SM_MAX_DIMS];
    const sm_box box = chunk_box(array, fetch->index, corner);
    fetch->read_bytes = stored_bytes_of(array, &box, corner);
    /* Only a read tells a chunk that is absent from one that cannot be found. */
    fetch->absent = fetch->read_bytes == 0;
    if (fetch->absent && !array->base.warning && has_no_chunks(array))
        array->base.warning = SM_NO_CHUNKS;
    if (fetch->absent || !array->raw) return fetch_by_library(array, fetch, err);

    const sm_status rc = decode_chunk(array, &box, corner, fetch, err);
    if (rc != SM_OK) {
        sm_error_prefix(err, "the chunk at %s", sm_show_shape(box.ndim, box.start).text);
        return rc;
    }
    fetch->values = sm_slab_in(fetch->room, array->info.type, &box, box.count);
    if (crosses(fetch->needed, array->extent)) fill_beyond_extent(array, &fetch->values);
    return SM_OK;
}

sm_status sm_hdf5_fetch(sm_hdf5_array *array, sm_fetch *fetch, sm_error *err)
{
    if (array->mapped.size) return sm_hdf5_virtual_fetch(array, fetch, err);
    if (array->layout == H5D_CHUNKED && array->info.layout == SM_LAYOUT_CHUNKED)
        return fetch_chunk(array, fetch, err);
    /* A scalar that is never written is netCDF's way to hold attributes. */
    if (array->unallocated && array->info.ndim > 0)
        array->base.warning = "it was never written, so it reads as its fill value";
    fetch->absent = false;
    fetch->read_bytes = array->form.item_bytes * sm_box_volume(fetch->needed);
    return fetch_by_library(array, fetch, err);
}

/* A read finds a chunk without scanning the index. The driver leaves its room untouched. */
static void hint_in_object(sm_hdf5_array *array, const uint64_t *index)
{
    sm_hdf5_file *file = sm_hdf5_file_of(array);
    hsize_t corner[SM_MAX_DIMS];
    const sm_box box = chunk_box(array, index, corner);
    const uint64_t bytes = stored_bytes_of(array, &box, corner);
    void *room = bytes && bytes <= file->bytes ? malloc(bytes) : NULL;
    uint32_t skipped;
    file->hinting = true;
    if (room) read_stored(array->id, corner, &skipped, room, bytes);
    file->hinting = false;
    free(room);
}

/* The library gets some addresses wrong, which rules them out for reading but not for a hint. */
void sm_hdf5_hint(sm_hdf5_array *array, const uint64_t *index)
{
    if (!array->hinted) return;
    if (sm_hdf5_file_of(array)->blob.path) {
        hint_in_object(array, index);
        return;
    }
    const hid_t file = sm_hdf5_file_of(array)->id;
    hsize_t corner[SM_MAX_DIMS], bytes = 0;
    haddr_t address = HADDR_UNDEF;
    unsigned skipped;
    void *handle = NULL;
    chunk_box(array, index, corner);
    if (H5Dget_chunk_info_by_coord(array->id, corner, &skipped, &address, &bytes) >= 0 &&
        address != HADDR_UNDEF && bytes > 0 && H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0)
        posix_fadvise(*(const int *)handle, (off_t)address, (off_t)bytes, POSIX_FADV_WILLNEED);
}

/* Memory for the strings that the library reads, up to a limit. */
typedef struct {
    sm_arena arena;
    uint64_t left_bytes;
    bool exceeded;
} allowance;

static void *allow(size_t bytes, void *user)
{
    allowance *room = user;
    room->exceeded |= bytes > room->left_bytes;
    room->left_bytes = sm_less(room->left_bytes, bytes);
    return room->exceeded ? NULL : sm_arena_alloc(&room->arena, bytes, 1);
}

static void keep(void *memory, void *user)
{
    (void)memory, (void)user;
}

sm_status sm_hdf5_read_text(sm_hdf5_array *array, uint64_t limit_bytes, sm_arena *arena,
                            const char ***texts, sm_error *err)
{
    const sm_box whole = sm_box_whole(array->info.ndim, array->info.shape);
    const uint64_t count = sm_box_volume(&whole);
    allowance room = {.left_bytes = limit_bytes};
    void *read = allow(count * array->form.item_bytes, &room);
    const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    sm_status rc = read ? SM_OK : sm_fail_memory(err);
    if (rc == SM_OK && H5Pset_vlen_mem_manager(transfer, allow, &room, keep, NULL) < 0)
        rc = sm_fail_hdf5(err, "cannot read its text");
    if (rc == SM_OK) rc = read_by_library(array, &whole, transfer, read, err);
    if (rc == SM_OK) rc = sm_hdf5_copy_strings(&array->form, read, count, arena, texts, err);
    if (room.exceeded) rc = sm_fail_text_limit(limit_bytes, err);
    sm_hdf5_close(transfer);
    sm_arena_free(&room.arena);
    return rc;
}
