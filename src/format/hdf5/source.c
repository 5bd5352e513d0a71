/* HDF5 and netCDF-4 files as sources. */
#include "format/hdf5/reading.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

static sm_status in_array(sm_status status, const sm_hdf5_array *array, sm_error *err)
{
    return sm_in_array(status, sm_hdf5_file_of(array)->path, array->name, err);
}

static void hdf5_close(sm_source *source)
{
    sm_hdf5_file *file = (sm_hdf5_file *)source;
    sm_hdf5_close(file->id);
    sm_hdf5_close(file->driver);
    sm_blob_close(&file->blob);
    for (size_t i = 0; i < SM_COUNT(file->scales); i++) free(file->scales[i].name);
    free(file);
}

/* Negative for anything but a dataset with values. */
static hid_t open_link(hid_t group, const char *link)
{
    const hid_t id = H5Dopen2(group, link, H5P_DEFAULT);
    if (id < 0 || !sm_hdf5_is_bare_dimension(id)) return id;
    sm_hdf5_close(id);
    return H5I_INVALID_HID;
}

/* Opens the array that a user knows as `name`, and gives the link that leads to it. */
static hid_t open_named(const sm_hdf5_file *file, const char *name, sm_path *link)
{
    const char *last = sm_last_part(name);
    if (!*last || strlen(name) + sizeof SM_NON_COORDINATE > sizeof link->text)
        return H5I_INVALID_HID;
    memcpy(link->text, name, strlen(name) + 1);
    const hid_t id = open_link(file->id, name);
    if (id >= 0) return id;
    stpcpy(stpcpy(link->text + (last - name), SM_NON_COORDINATE), last);
    return open_link(file->id, link->text);
}

/* Such an object counts as an array, so that opening it can say what is wrong. */
static bool is_unreadable(hid_t group, const char *link)
{
    sm_hdf5_link info;
    if (sm_hdf5_link_info(group, link, &info, H5P_DEFAULT) < 0 || info.type != H5L_TYPE_HARD)
        return false;
    const hid_t object = H5Oopen(group, link, H5P_DEFAULT);
    sm_hdf5_close(object);
    return object < 0;
}

typedef struct {
    sm_arena *arena;
    sm_names *names;
    sm_error *err;
    sm_status status;
} listing;

static sm_status add_name(listing *all, const char *link)
{
    const char *last = sm_last_part(link);
    const size_t prefix = strlen(SM_NON_COORDINATE);
    const bool prefixed = strncmp(last, SM_NON_COORDINATE, prefix) == 0 && last[prefix];
    SM_TRY(SM_PUSH(all->arena, all->names->items, all->names->count, all->err));
    return sm_arena_print(all->arena, &all->names->items[all->names->count - 1], all->err, "%.*s%s",
                          (int)(last - link), link, prefixed ? last + prefix : last);
}

static herr_t visit_link(hid_t root, const char *link, const sm_hdf5_link *info, void *user)
{
    (void)info;
    listing *all = user;
    const hid_t id = open_link(root, link);
    if (id >= 0 || is_unreadable(root, link)) all->status = add_name(all, link);
    sm_hdf5_close(id);
    return all->status == SM_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

static sm_status hdf5_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    const sm_hdf5_file *file = (sm_hdf5_file *)source;
    *names = (sm_names){0};
    listing all = {.arena = arena, .names = names, .err = err};
    if (sm_hdf5_links_visit(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &all) < 0)
        return sm_fail_hdf5(err, "cannot list the arrays in %s", file->path);
    sm_names_sort(names);
    return all.status;
}

static bool hdf5_has(sm_source *source, const char *name)
{
    const sm_hdf5_file *file = (sm_hdf5_file *)source;
    sm_path link;
    const hid_t id = open_named(file, name, &link);
    sm_hdf5_close(id);
    return id >= 0 || is_unreadable(file->id, name);
}

static sm_status hdf5_attrs(sm_source *source, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    const sm_hdf5_file *file = (sm_hdf5_file *)source;
    *attrs = (sm_attrs){0};
    if (!file->has_attrs) return SM_OK;
    const bool netcdf = source->format == SM_FORMAT_NETCDF4;
    return sm_in_array(sm_hdf5_attrs_read(file->id, netcdf, arena, attrs, err), file->path, "",
                       err);
}

static sm_status hdf5_group_attrs(sm_source *source, const char *name, bool *found, sm_arena *arena,
                                  sm_attrs *attrs, sm_error *err)
{
    const sm_hdf5_file *file = (sm_hdf5_file *)source;
    const hid_t group = H5Gopen2(file->id, name, H5P_DEFAULT);
    *found = group >= 0;
    if (!*found) return SM_OK;
    const sm_status rc =
        sm_hdf5_attrs_read(group, source->format == SM_FORMAT_NETCDF4, arena, attrs, err);
    sm_hdf5_close(group);
    return sm_in_array(rc, file->path, name, err);
}

static sm_status fail_to_open(sm_hdf5_file *file, const char *name, sm_error *err)
{
    SM_TRY(sm_in_array(sm_hdf5_check_links(file->id, name, err), file->path, name, err));
    if (*name && H5Lexists(file->id, name, H5P_DEFAULT) > 0) {
        const bool hard = is_unreadable(file->id, name);
        const hid_t object = H5Oopen(file->id, name, H5P_DEFAULT);
        if (object < 0)
            return sm_fail_hdf5(err, "%s: %s: %s", file->path, name,
                                hard ? "cannot open it" : "it is a link to something missing");
        sm_hdf5_close(object);
    }
    return sm_fail_no_array(&file->base, file->path, name, err);
}

static sm_status hdf5_open_array(sm_source *source, const char *name, sm_array_info *info,
                                 sm_array **out, sm_error *err)
{
    sm_hdf5_file *file = (sm_hdf5_file *)source;
    *out = NULL;
    sm_path link;
    const hid_t id = open_named(file, name, &link);
    if (id < 0) return fail_to_open(file, name, err);

    sm_hdf5_array *array;
    const sm_status rc = sm_hdf5_array_make(file, id, name, link.text, 0, &array, err);
    if (rc != SM_OK) {
        sm_hdf5_array_close(array);
        return sm_in_array(rc, file->path, name, err);
    }
    *info = array->info;
    *out = &array->base;
    return SM_OK;
}

static void hdf5_close_array(sm_array *array)
{
    sm_hdf5_array_close((sm_hdf5_array *)array);
}

static sm_status hdf5_check_readable(sm_array *base, sm_error *err)
{
    const sm_hdf5_array *array = (sm_hdf5_array *)base;
    return in_array(sm_hdf5_array_check(array, err), array, err);
}

static sm_status hdf5_labels(sm_array *base, sm_arena *arena, sm_array_labels *labels,
                             sm_error *err)
{
    sm_hdf5_array *array = (sm_hdf5_array *)base;
    *labels = (sm_array_labels){0};
    if (!array->has_attrs)
        return in_array(sm_hdf5_imply_labels(array, arena, labels, err), array, err);
    const bool netcdf = base->source->format == SM_FORMAT_NETCDF4;
    sm_status rc = sm_hdf5_attrs_read(array->id, netcdf, arena, &labels->attrs, err);
    if (rc == SM_OK) rc = sm_attrs_settle_fill(&labels->attrs, arena, array->info.type, err);
    if (rc == SM_OK) rc = sm_hdf5_name_axes(array, arena, labels, err);
    if (rc == SM_OK) rc = sm_hdf5_imply_labels(array, arena, labels, err);
    return in_array(rc, array, err);
}

static sm_status hdf5_storage(sm_array *base, sm_array_storage *storage, sm_error *err)
{
    const sm_hdf5_array *array = (sm_hdf5_array *)base;
    return in_array(sm_hdf5_array_storage(array, storage, err), array, err);
}

static sm_status hdf5_read_text(sm_array *base, uint64_t limit_bytes, sm_arena *arena,
                                const char ***texts, sm_error *err)
{
    sm_hdf5_array *array = (sm_hdf5_array *)base;
    SM_TRY(hdf5_check_readable(base, err));
    return in_array(sm_hdf5_read_text(array, limit_bytes, arena, texts, err), array, err);
}

static sm_status hdf5_fetch(sm_array *base, sm_fetch *fetch, sm_error *err)
{
    sm_hdf5_array *array = (sm_hdf5_array *)base;
    SM_TRY(hdf5_check_readable(base, err));
    return in_array(sm_hdf5_fetch(array, fetch, err), array, err);
}

static void hdf5_hint(sm_array *array, const uint64_t *index)
{
    sm_hdf5_hint((sm_hdf5_array *)array, index);
}

static const sm_source_ops hdf5_ops = {.close = hdf5_close,
                                       .list = hdf5_list,
                                       .has = hdf5_has,
                                       .attrs = hdf5_attrs,
                                       .group_attrs = hdf5_group_attrs,
                                       .open_array = hdf5_open_array,
                                       .close_array = hdf5_close_array,
                                       .check_readable = hdf5_check_readable,
                                       .labels = hdf5_labels,
                                       .storage = hdf5_storage,
                                       .read_text = hdf5_read_text,
                                       .fetch = hdf5_fetch,
                                       .hint = hdf5_hint};

/* A SWMR writer keeps its file consistent at all times, so a reader of that kind may open it. The
 * library then leaves it to us to see that the file is whole. */
static sm_status open_unclosed(sm_hdf5_file *file, hid_t access, sm_error *err)
{
    file->id = H5Fopen(file->path, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access);
    if (file->id < 0) return SM_FAILED;
    haddr_t end = 0;
    file->unclosed = true;
    if (H5Fget_eoa(file->id, &end) >= 0 && end <= file->bytes) return SM_OK;
    sm_hdf5_close(file->id);
    return sm_fail(err, SM_FAILED, "cannot open %s: the file is cut short", file->path);
}

static sm_status open_file(sm_hdf5_file *file, sm_error *err)
{
    sm_hdf5_start();
    const hid_t access = sm_hdf5_access();
    if (access >= 0 &&
        (file->blob.path ? sm_hdf5_use_blob(access, file) : H5Pset_fapl_sec2(access) >= 0) &&
        sm_hdf5_limit_caches(access))
        file->id = H5Fopen(file->path, H5F_ACC_RDONLY, access);
    sm_status rc = file->id > 0 ? SM_OK : sm_fail_hdf5(err, "cannot open %s", file->path);
    if (rc != SM_OK && strstr(err->message, SM_HDF5_UNCLOSED))
        rc = open_unclosed(file, access, err);
    sm_hdf5_close(access);
    return rc;
}

static bool is_netcdf(hid_t root)
{
    return H5Aexists(root, "_NCProperties") > 0 || H5Aexists(root, "_nc3_strict") > 0 ||
           H5Aexists(root, "_Netcdf4Dimid") > 0;
}

sm_status sm_hdf5_source_open(sm_blob *blob, sm_source **source, sm_error *err)
{
    const char *path = blob->path;
    const size_t path_bytes = strlen(path) + 1;
    sm_hdf5_file *file = calloc(1, sizeof *file + path_bytes);
    if (!file) return sm_fail_memory(err);
    memcpy(file->path, path, path_bytes);
    file->bytes = blob->stat.bytes;
    file->stamp = blob->stat.stamp;
    if (sm_is_address(path)) file->blob = sm_blob_take(blob);
    const sm_status rc = open_file(file, err);
    if (rc != SM_OK) {
        sm_hdf5_close(file->driver);
        sm_blob_close(&file->blob);
        free(file);
        return rc;
    }
    file->has_attrs = sm_hdf5_has_attrs(file->id);
    const bool netcdf = file->has_attrs && is_netcdf(file->id);
    file->base = (sm_source){&hdf5_ops, netcdf ? SM_FORMAT_NETCDF4 : SM_FORMAT_HDF5};
    *source = &file->base;
    return SM_OK;
}
