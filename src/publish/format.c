/* The format of an output, and whether it can be written at all. */
#include "base/file.h"
#include "format/zarr/ancestors.h"
#include "format/zarr/bucket.h"
#include "publish/commit.h"
#include "publish/destination.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static sm_format format_by_name(const char *path)
{
    static const struct {
        const char *ending;
        sm_format format;
    } endings[] = {{".zarr", SM_FORMAT_ZARR3},
                   {".h5", SM_FORMAT_HDF5},
                   {".hdf5", SM_FORMAT_HDF5},
                   {".nc", SM_FORMAT_NETCDF4}};
    size_t length = strlen(path);
    while (length && path[length - 1] == '/') length--;
    for (size_t i = 0; i < SM_COUNT(endings); i++) {
        const size_t ending = strlen(endings[i].ending);
        if (length >= ending && strncasecmp(path + length - ending, endings[i].ending, ending) == 0)
            return endings[i].format;
    }
    return SM_FORMAT_NONE;
}

static sm_status format_of_existing(const sm_output_spec *output, const char *path,
                                    sm_format *format, sm_error *err)
{
    sm_source *source = NULL;
    const bool folder = sm_is_address(path) || sm_path_is_folder(path);
    const sm_status rc = folder ? SM_OK : sm_source_open(path, &source, err);
    *format = folder ? sm_zarr_version(path) : rc == SM_OK ? source->format : SM_FORMAT_NONE;
    sm_source_close(source);
    if (rc == SM_FAILED) {
        sm_error_prefix(err, "%s: the output exists, and cannot be added to", output->path_where);
        return sm_as_invalid(rc, err);
    }
    if (!sm_format_is_writable(*format))
        return sm_fail(err, SM_INVALID,
                       "%s: %s exists, and is no HDF5 file or Zarr store that can be added to; "
                       "move it away, or choose another path",
                       output->path_where, path);
    const bool zarr = sm_format_is_zarr(*format);
    if (output->format && output->format != *format &&
        (zarr || sm_format_is_zarr(output->format) || output->append))
        return sm_fail(err, SM_INVALID,
                       "%s: %s exists as %s, and the job asks for %s; leave output.format out, or "
                       "choose another path",
                       output->path_where, path, sm_format_name(*format),
                       sm_format_name(output->format));
    if (output->format == SM_FORMAT_NETCDF4) *format = SM_FORMAT_NETCDF4;
    return SM_OK;
}

static sm_status check_access(const sm_output_spec *output, const char *resolved, sm_error *err)
{
    if (access(resolved, W_OK) != 0 && errno != ENOENT)
        return sm_as_invalid(
            sm_fail_errno(err, "%s: cannot add to %s", output->path_where, resolved), err);
    sm_path folder = sm_path_parent(resolved);
    while (!sm_path_exists(folder.text)) folder = sm_path_parent(folder.text);
    if (access(folder.text, W_OK | X_OK) == 0) return SM_OK;
    return sm_as_invalid(
        sm_fail_errno(err, "%s: cannot write in %s", output->path_where, folder.text), err);
}

static sm_status format_in_bucket(const sm_output_spec *output, const char *address, bool to_write,
                                  sm_format *format, sm_error *err)
{
    const sm_format wanted = output->format ? output->format : format_by_name(address);
    if (wanted && !sm_format_is_zarr(wanted))
        return sm_fail(err, SM_INVALID, "%s: only Zarr can be written to S3, and %s would be %s",
                       output->path_where, address, sm_format_name(wanted));
    if (to_write && access(".", W_OK | X_OK) != 0)
        return sm_as_invalid(
            sm_fail_errno(err, "%s: an output in S3 keeps its journal in the working directory",
                          output->path_where),
            err);
    if (sm_zarr_bucket_inspect(address, format, err) != SM_OK) {
        sm_error_prefix(err, "%s", output->path_where);
        return err->code;
    }
    if (*format) return format_of_existing(output, address, format, err);
    *format = wanted ? wanted : SM_FORMAT_ZARR3;
    return SM_OK;
}

sm_status sm_destination_format(const sm_output_spec *output, const char *path,
                                const char *resolved, bool to_write, sm_format *format,
                                sm_error *err)
{
    if (sm_is_address(path)) return format_in_bucket(output, resolved, to_write, format, err);
    if (to_write) SM_TRY(check_access(output, resolved, err));
    if (to_write) SM_TRY(sm_commit_check_idle(path, err));
    if (sm_path_exists(resolved)) return format_of_existing(output, path, format, err);
    *format = output->format ? output->format : format_by_name(path);
    const sm_format around = sm_zarr_version_above(resolved);
    if (!output->format && around && (!*format || *format == SM_FORMAT_ZARR3)) *format = around;
    if (around && sm_format_is_zarr(*format) &&
        sm_zarr_check_nesting(resolved, *format, err) != SM_OK) {
        sm_error_prefix(err, "%s", output->path_where);
        return SM_INVALID;
    }
    if (*format) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: the name %s does not tell the format; end it in .zarr, .h5 or .nc, or set "
                   "output.format",
                   output->path_where, path);
}
