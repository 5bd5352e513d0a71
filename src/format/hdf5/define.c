/* Makes the groups, datasets and labels of an HDF5 output. One rank does this with the serial
 * driver, whose errors can be trusted; the ranks then only fill the datasets in. */
#include "base/checked.h"
#include "base/file.h"
#include "format/hdf5/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define METADATA_BYTES (SM_MIB / 4) /* is more than a new file and its attributes take */

sm_status sm_hdf5_reserve(const sm_output *output, uint64_t from, uint64_t bytes, sm_error *err)
{
    int fd;
    SM_TRY(sm_file_open(output->staged, O_WRONLY, &fd, err));
    int cause;
    do cause = fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)from, (off_t)bytes) == 0 ? 0 : errno;
    while (cause == EINTR);
    close(fd);
    if (cause == EOPNOTSUPP || cause == ENOSYS)
        cause = sm_disk_free_bytes(output->staged) < bytes ? ENOSPC : 0;
    errno = cause;
    if (!cause) return SM_OK;
    return sm_fail_errno(err, "cannot set aside %s for %s", sm_show_bytes(bytes).text,
                         output->path);
}

sm_status sm_hdf5_begin(const sm_output *output, const sm_attrs *attrs, sm_error *err)
{
    if (sm_path_exists(output->path))
        return sm_file_copy(output->path, output->staged, output->stop, output->notes, err);

    /* HDF5 cannot close a file whose first write failed, so a full disk is found before that. */
    SM_TRY(sm_file_save(output->staged, "", 0, err));
    SM_TRY(sm_hdf5_reserve(output, 0, METADATA_BYTES, err));
    const hid_t creation = sm_hdf5_creation(H5P_FILE_CREATE), access = sm_hdf5_access();
    const hid_t file = H5Fcreate(output->staged, H5F_ACC_TRUNC, creation, access);
    const sm_status rc = file >= 0 ? SM_OK : sm_fail_hdf5(err, "cannot create %s", output->path);
    sm_hdf5_close(access);
    sm_hdf5_close(creation);
    SM_TRY(rc);

    sm_hdf5_put_attrs(output, file, attrs);
    if (output->format == SM_FORMAT_NETCDF4) sm_hdf5_mark_netcdf(file);
    return H5Fclose(file) >= 0 ? SM_OK : sm_fail_hdf5(err, "cannot write %s", output->path);
}

/* Opens the group that holds `name`, and makes any that are missing on the way. */
static hid_t open_group(hid_t file, const char *name)
{
    hid_t group = H5Gopen2(file, "/", H5P_DEFAULT);
    const hid_t creation = sm_hdf5_creation(H5P_GROUP_CREATE);
    for (const char *slash; group >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        char *part = strndup(name, (size_t)(slash - name));
        const hid_t inner = H5Lexists(group, part, H5P_DEFAULT) > 0
                                ? H5Gopen2(group, part, H5P_DEFAULT)
                                : H5Gcreate2(group, part, H5P_DEFAULT, creation, H5P_DEFAULT);
        free(part);
        sm_hdf5_close(group);
        group = inner;
    }
    sm_hdf5_close(creation);
    return group;
}

/* All space is given out now, which parallel writes need, and none of it is filled. */
static bool set_layout(hid_t creation, const sm_target *target, hid_t type)
{
    hsize_t chunk[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++) chunk[a] = target->chunk[a];
    if (target->type == SM_TEXT)
        return !target->growth.kind || H5Pset_chunk(creation, target->ndim, chunk) >= 0;
    const sm_attr *fill = sm_target_fill(target);
    return H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) >= 0 &&
           H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER) >= 0 &&
           (!fill || H5Pset_fill_value(creation, type, fill->values) >= 0) &&
           (target->contiguous || (H5Pset_chunk(creation, target->ndim, chunk) >= 0 &&
                                   sm_hdf5_set_compressor(creation, target)));
}

static bool write_texts(hid_t dataset, hid_t type, const sm_target *target, bool fixed)
{
    const uint64_t count = sm_product(target->ndim, target->shape), width = target->text_bytes;
    char *packed = fixed ? calloc(count, width) : NULL;
    for (uint64_t i = 0; packed && i < count; i++)
        strncpy(packed + i * width, target->texts[i], width);
    const void *values = fixed ? (const void *)packed : (const void *)target->texts;
    const bool written =
        values && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    free(packed);
    return written;
}

static sm_status define_dataset(const sm_output *output, hid_t group, const sm_target *target,
                                const sm_hdf5_legacy *legacy, sm_error *err)
{
    const bool fixed = target->text_bytes && output->format != SM_FORMAT_NETCDF4;
    hsize_t shape[SM_MAX_DIMS], limits[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++) {
        shape[a] = target->shape[a];
        limits[a] = sm_target_grows_along(target, a) ? H5S_UNLIMITED : shape[a];
    }
    const hid_t type = fixed ? sm_hdf5_string_type(target->text_bytes) : sm_hdf5_type(target->type);
    const hid_t space = H5Screate_simple(target->ndim, shape, limits);
    const hid_t creation = sm_hdf5_creation(H5P_DATASET_CREATE);
    sm_kernels kernels;
    sm_kernels_init(&kernels, 0); /* for the one chunk of fill that HDF5 compresses */

    hid_t dataset = H5I_INVALID_HID;
    if (sm_hdf5_compress_begin(target, &kernels, 1) && set_layout(creation, target, type))
        dataset = H5Dcreate2(group, sm_last_part(target->name), type, space, H5P_DEFAULT, creation,
                             H5P_DEFAULT);
    sm_status rc =
        dataset >= 0 && (target->type != SM_TEXT || write_texts(dataset, type, target, fixed))
            ? sm_hdf5_put_scales(output, group, dataset, target, err)
            : sm_fail_hdf5(err, "cannot create %s in %s", target->name, output->path);
    if (rc == SM_OK && !sm_hdf5_inherit(dataset, legacy))
        rc = sm_fail(err, SM_INVALID,
                     "%s has a dimension '%s' that other arrays use; choose another "
                     "output.dataset, or write to another group",
                     output->path, target->name);
    if (rc == SM_OK) sm_hdf5_put_attrs(output, dataset, &target->attrs);
    if (dataset >= 0 && H5Dclose(dataset) < 0 && rc == SM_OK)
        rc = sm_fail_hdf5(err, "cannot write %s", output->path);
    sm_hdf5_compress_end();
    sm_hdf5_close(creation);
    sm_hdf5_close(space);
    sm_hdf5_close(type);
    return rc;
}

/* All namesakes go first, so that no new array meets an old dimension. A scale that other arrays
 * still use stays until its successor is made. `numbers` gets those of the scales that go, or -1.
 */
static sm_status clear_places(hid_t group, const sm_target *const *targets, size_t count,
                              int *numbers, sm_error *err)
{
    for (size_t i = 0; i < count; i++) numbers[i] = -1;
    for (size_t i = 0; i < 2 * count; i++) { /* the first round frees the scales for the second */
        const char *name = sm_last_part(targets[i % count]->name);
        if (sm_hdf5_is_in_use(group, name)) continue;
        sm_hdf5_legacy legacy;
        const sm_status rc = sm_hdf5_unlink(group, name, &legacy, err);
        free(legacy.uses);
        SM_TRY(rc);
        if (legacy.number >= 0) numbers[i % count] = legacy.number;
    }
    return SM_OK;
}

static sm_status replace_dataset(const sm_output *output, hid_t group, const sm_target *target,
                                 int number, sm_error *err)
{
    sm_hdf5_legacy legacy;
    sm_status rc = sm_hdf5_unlink(group, sm_last_part(target->name), &legacy, err);
    if (number >= 0) legacy.number = number;
    if (rc == SM_OK) rc = define_dataset(output, group, target, &legacy, err);
    free(legacy.uses);
    return rc;
}

/* A scale takes over its namesake's number. netCDF4-python cannot open a file of the classic model
 * whose numbers have a gap. */
static sm_status replace_datasets(const sm_output *output, hid_t group,
                                  const sm_target *const *targets, size_t count, sm_error *err)
{
    int *numbers = calloc(count, sizeof *numbers);
    sm_status rc =
        numbers ? clear_places(group, targets, count, numbers, err) : sm_fail_memory(err);
    for (size_t i = 0; rc == SM_OK && i < count; i++)
        rc = replace_dataset(output, group, targets[i], numbers[i], err);
    free(numbers);
    return rc;
}

static bool is_wide_scale(const sm_output *output, const sm_target *target)
{
    return sm_hdf5_has_scales(output, target) && target->ndim > 1 && sm_target_is_axis(target);
}

static sm_status define_in_group(const sm_output *output, hid_t file, hid_t group,
                                 const sm_target *const *targets, size_t count, sm_error *err)
{
    bool scales = false, wide = false;
    for (size_t i = 0; i < count; i++) {
        scales |= sm_hdf5_has_scales(output, targets[i]);
        wide |= is_wide_scale(output, targets[i]);
    }
    sm_numbering *numbering = output->numbering;
    if (scales && !sm_hdf5_learn_numbering(file, wide, numbering))
        return sm_fail_hdf5(err, "cannot write %s", output->path);
    SM_TRY(replace_datasets(output, group, targets, count, err));

    bool written = true;
    for (size_t i = 0; written && numbering->numbered && i < count; i++)
        written = !sm_hdf5_has_scales(output, targets[i]) ||
                  sm_hdf5_number_dims(group, targets[i], numbering);
    for (size_t i = 0; written && i < count; i++)
        written = sm_hdf5_widen_model(output, file, targets[i]) &&
                  (!is_wide_scale(output, targets[i]) || sm_hdf5_list_numbers(group, targets[i]));
    return written ? SM_OK : sm_fail_hdf5(err, "cannot write %s", output->path);
}

typedef struct {
    const sm_output *output;
    const sm_target *const *targets;
    size_t count;
    const sm_target **made; /* room for those that do not grow in place */
} definition;

static sm_status define_in_file(void *user, hid_t file, sm_error *err)
{
    const definition *d = user;
    size_t count = 0;
    for (size_t i = 0; i < d->count; i++) {
        if (d->targets[i]->growth.kind == SM_GROWTH_IN_PLACE)
            SM_TRY(sm_hdf5_grow(d->output, file, d->targets[i], err));
        else
            d->made[count++] = d->targets[i];
    }
    if (count == 0) return SM_OK;
    const hid_t group = open_group(file, d->targets[0]->name);
    if (group < 0)
        return sm_fail(err, SM_FAILED, "cannot make the group of %s in %s", d->targets[0]->name,
                       d->output->path);
    const sm_status rc = define_in_group(d->output, file, group, d->made, count, err);
    sm_hdf5_close(group);
    return rc;
}

sm_status sm_hdf5_define(const sm_output *output, const sm_target *const *targets, size_t count,
                         sm_error *err)
{
    const sm_target **made = calloc(count, sizeof(const sm_target *));
    definition d = {output, targets, count, made};
    const sm_status rc =
        made ? sm_hdf5_change_guarded(output, define_in_file, &d, err) : sm_fail_memory(err);
    free(made);
    return rc;
}
