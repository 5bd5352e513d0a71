#include "format/source.h"

#include "format/backend.h"

#include <string.h>

enum { MAGIC_BYTES = 8 };

typedef struct {
    sm_blob blob;
    char magic[MAGIC_BYTES + 1];
} candidate;

static bool begins(const candidate *file, const char *magic)
{
    return strncmp(file->magic, magic, strlen(magic)) == 0;
}

/* The signature may follow a user block, of 512 bytes or a power of two above. */
static bool is_hdf5(const candidate *file)
{
    static const char signature[] = "\x89HDF\r\n\x1A\n";
    if (begins(file, signature)) return true;
    for (uint64_t at = 512; at + MAGIC_BYTES <= file->blob.stat.bytes; at *= 2) {
        char found[MAGIC_BYTES];
        sm_error ignored;
        if (sm_blob_read(&file->blob, found, sizeof found, at, &ignored) != SM_OK) return false;
        if (memcmp(found, signature, sizeof found) == 0) return true;
    }
    return false;
}

/* Either byte order, and then the version: 42, or 43 for BigTIFF. */
static bool is_tiff(const candidate *file)
{
    static const char *const magics[] = {"II*\0", "II+\0", "MM\0*", "MM\0+"};
    for (size_t i = 0; i < SM_COUNT(magics); i++)
        if (memcmp(file->magic, magics[i], 4) == 0) return true;
    return false;
}

/* What the file is instead, or NULL if that is unknown. */
static const char *other_format(const candidate *file)
{
    static const char *const formats[][2] = {
        {"\x0E\x03\x13\x01", "an HDF4 file; convert it with h4toh5"},
        {"PK\x03\x04", "a zip archive, such as a .npz file or a zipped Zarr store; unzip it"},
        {"\x1F\x8B", "compressed with gzip; unpack it"},
        {"GRIB", "a GRIB file; convert it to netCDF"},
        {"version ", "text, perhaps a Git LFS pointer to data that was not fetched"},
    };
    if (file->blob.stat.bytes == 0) return "empty";
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        if (begins(file, formats[i][0])) return formats[i][1];
    return NULL;
}

static sm_status open_file(candidate *file, sm_source **source, sm_error *err)
{
    sm_blob *blob = &file->blob;
    SM_TRY(sm_blob_read(blob, file->magic, sm_min(blob->stat.bytes, MAGIC_BYTES), 0, err));
    if (begins(file, "\x93NUMPY")) return sm_npy_source_open(blob, source, err);
    if (begins(file, "CDF\x01") || begins(file, "CDF\x02") || begins(file, "CDF\x05"))
        return sm_classic_source_open(blob, source, err);
    if (is_hdf5(file)) return sm_hdf5_source_open(blob, source, err);
    if (is_tiff(file)) return sm_tiff_source_open(blob, source, err);

    const char *name = sm_last_part(blob->path), *what = other_format(file);
    if (strcmp(name, "zarr.json") == 0 || strncmp(name, ".z", 2) == 0)
        what = "part of a Zarr store; name its folder instead";
    return sm_fail(err, SM_INVALID, "%s is %s", blob->path,
                   what ? what : "not an HDF5, netCDF, Zarr, TIFF or .npy file");
}

/* An object store has no folders to tell by. The name decides what is asked for first. */
static bool is_zarr_address(const char *path)
{
    const char *name = sm_last_part(path), *ending = strrchr(name, '.');
    const bool bucket = name[-2] == '/' && *path != 'h';
    if (*path == 'h' && strchr(path, '?')) return false;
    if (bucket || !*name) return true;
    if (ending && strcmp(ending, ".zarr") == 0 && sm_zarr_is_at(path)) return true;
    return !sm_storage_has_object(path) && sm_zarr_is_at(path);
}

sm_status sm_source_open(const char *path, sm_source **source, sm_error *err)
{
    *source = NULL;
    if (sm_is_address(path) && is_zarr_address(path)) return sm_zarr_source_open(path, source, err);
    candidate file = {0};
    SM_TRY(sm_blob_open(path, &file.blob, err));
    const sm_stored_kind kind = file.blob.stat.kind;
    const sm_status rc = kind == SM_STORED_FOLDER ? sm_zarr_source_open(path, source, err)
                         : kind == SM_STORED_FILE
                             ? open_file(&file, source, err)
                             : sm_fail(err, SM_INVALID, "%s is neither a file nor a folder", path);
    sm_blob_close(&file.blob);
    return rc;
}

void sm_source_close(sm_source *source)
{
    if (source) source->ops->close(source);
}

void sm_array_close(sm_array *array)
{
    if (array) array->source->ops->close_array(array);
}
