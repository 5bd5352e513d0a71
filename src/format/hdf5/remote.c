/* A file driver by which the library reads an object. Why a read failed does not fit through the
 * library, and is told by sm_storage_check. */
#include "format/hdf5/reading.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif
#include <stdlib.h>
#include <string.h>

typedef struct {
    H5FD_t base;
    const sm_hdf5_file *file;
    haddr_t allocated;
} open_object;

/* A link to another file would be opened with this driver too, and is refused. */
static H5FD_t *object_open(const char *path, unsigned flags, hid_t access, haddr_t limit)
{
    (void)flags, (void)limit;
    const sm_hdf5_file *const *file = H5Pget_driver_info(access);
    open_object *object = file && !strcmp(path, (*file)->path) ? calloc(1, sizeof *object) : NULL;
    if (object) object->file = *file;
    return (H5FD_t *)object;
}

static herr_t object_close(H5FD_t *base)
{
    free(base);
    return 0;
}

static herr_t object_features(const H5FD_t *base, unsigned long *features)
{
    (void)base;
    *features = H5FD_FEAT_SUPPORTS_SWMR_IO | H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    return 0;
}

static haddr_t object_allocated(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const open_object *)base)->allocated;
}

static herr_t object_allocate(H5FD_t *base, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((open_object *)base)->allocated = end;
    return 0;
}

static haddr_t object_length(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const open_object *)base)->file->bytes;
}

static herr_t object_read(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t bytes,
                          void *data)
{
    (void)transfer;
    const sm_hdf5_file *file = ((open_object *)base)->file;
    if (file->hinting && kind == H5FD_MEM_DRAW) {
        sm_blob_hint(&file->blob, bytes, at);
        return 0;
    }
    const uint64_t there = sm_min(bytes, sm_less(file->bytes, at));
    sm_error remembered;
    memset((char *)data + there, 0, bytes - there);
    return !there || sm_blob_read(&file->blob, data, there, at, &remembered) == SM_OK ? 0 : -1;
}

static herr_t object_write(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t bytes,
                           const void *data)
{
    (void)base, (void)kind, (void)transfer, (void)at, (void)bytes, (void)data;
    return -1;
}

static const H5FD_class_t object_driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 301, /* of the range for private drivers */
#endif
    .name = "slabmill-object",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(sm_hdf5_file *),
    .open = object_open,
    .close = object_close,
    .query = object_features,
    .get_eoa = object_allocated,
    .set_eoa = object_allocate,
    .get_eof = object_length,
    .read = object_read,
    .write = object_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

bool sm_hdf5_use_blob(hid_t access, sm_hdf5_file *file)
{
    file->driver = H5FDregister(&object_driver);
    return H5Pset_driver(access, file->driver, (const void *)&file) >= 0;
}
