#include "format/source.h"

#include "base/file.h"
#include "format/backend.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC_BYTES = 8 };

typedef struct {
    const char *path;
    int fd;
    uint64_t bytes, stamp;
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
    for (uint64_t at = 512; at + MAGIC_BYTES <= file->bytes; at *= 2) {
        char found[MAGIC_BYTES];
        if (pread(file->fd, found, sizeof found, (off_t)at) != sizeof found) return false;
        if (memcmp(found, signature, sizeof found) == 0) return true;
    }
    return false;
}

/* What the file is instead, or NULL if that is unknown. */
static const char *other_format(const candidate *file)
{
    static const char classic[] = "a classic netCDF file; convert it with `nccopy -k nc4 IN OUT`";
    static const char *const formats[][2] = {
        {"CDF\x01", classic},
        {"CDF\x02", classic},
        {"CDF\x05", classic},
        {"\x0E\x03\x13\x01", "an HDF4 file; convert it with h4toh5"},
        {"PK\x03\x04", "a zip archive, such as a .npz file or a zipped Zarr store; unzip it"},
        {"\x1F\x8B", "compressed with gzip; unpack it"},
        {"GRIB", "a GRIB file; convert it to netCDF-4"},
        {"version ", "text, perhaps a Git LFS pointer to data that was not fetched"},
    };
    if (file->bytes == 0) return "empty";
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        if (begins(file, formats[i][0])) return formats[i][1];
    return NULL;
}

static sm_status open_file(candidate *file, sm_source **source, sm_error *err)
{
    SM_TRY(sm_file_read_at(file->fd, file->path, file->magic, sm_min(file->bytes, MAGIC_BYTES), 0,
                           err));
    if (begins(file, "\x93NUMPY"))
        return sm_npy_source_open(file->path, file->fd, file->bytes, file->stamp, source, err);
    if (is_hdf5(file))
        return sm_hdf5_source_open(file->path, file->bytes, file->stamp, source, err);

    const char *name = sm_last_part(file->path), *what = other_format(file);
    if (strcmp(name, "zarr.json") == 0 || strncmp(name, ".z", 2) == 0)
        what = "part of a Zarr store; name its folder instead";
    return sm_fail(err, SM_INVALID, "%s is %s", file->path,
                   what ? what : "not an HDF5, netCDF-4, Zarr or .npy file");
}

sm_status sm_source_open(const char *path, sm_source **source, sm_error *err)
{
    *source = NULL;
    candidate file = {.path = path};
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
    SM_TRY(sm_file_open(path, O_RDONLY | O_NONBLOCK, &file.fd, err));
    struct stat status;
    sm_status rc;
    if (fstat(file.fd, &status) != 0) {
        rc = sm_fail_errno(err, "cannot read %s", path);
    } else if (S_ISDIR(status.st_mode)) {
        rc = sm_zarr_source_open(path, source, err);
    } else if (S_ISREG(status.st_mode)) {
        file.bytes = (uint64_t)status.st_size;
        file.stamp = sm_status_stamp(0, &status);
        rc = open_file(&file, source, err);
    } else {
        rc = sm_fail(err, SM_INVALID, "%s is neither a file nor a folder", path);
    }
    close(file.fd);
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
