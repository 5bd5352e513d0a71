/* Datasets whose values lie in other files. Where such a file is lost or short, the library makes
 * up values and reports success, so each is looked for here as the library would look. */
#include "format/hdf5/reading.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FEW_FILES = 16, CHUNKS_PER_READ = 1000 };

/* The file that the dataset itself is in. */
static const char *own_path(const sm_hdf5_array *array)
{
    return array->elsewhere ? array->elsewhere : sm_hdf5_file_of(array)->path;
}

/* Joins the first `length` bytes of a prefix, in which ${ORIGIN} is `origin`, with a name. */
static sm_status join(const char *prefix, size_t length, const char *origin, const char *name,
                      sm_path *path, sm_error *err)
{
    static const char mark[] = "${ORIGIN}";
    const size_t skipped = strncmp(prefix, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    return sm_path_print(path, err, "%s%.*s/%s", skipped ? origin : "", (int)(length - skipped),
                         prefix + skipped, name);
}

static sm_status check_external(sm_hdf5_array *array, const char *name, uint64_t end, sm_error *err)
{
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    sm_path path;
    if (prefix && *prefix && name[0] != '/')
        SM_TRY(
            join(prefix, strlen(prefix), sm_path_parent(own_path(array)).text, name, &path, err));
    else
        SM_TRY(sm_path_print(&path, err, "%s", name));
    struct stat status;
    if (stat(path.text, &status) != 0)
        return sm_fail_errno(err, "cannot use its external file %s", path.text);
    if ((uint64_t)status.st_size < end)
        return sm_fail(err, SM_INVALID, "its external file %s is cut short", path.text);
    sm_stamps_add(&array->base.stamps, path.text, sm_path_stamp(0, path.text));
    array->info.stamp = sm_path_stamp(array->info.stamp, path.text);
    return SM_OK;
}

sm_status sm_hdf5_external_study(sm_hdf5_array *array, sm_error *err)
{
    uint64_t left = array->form.item_bytes * sm_product(array->info.ndim, array->extent);
    for (unsigned i = 0; left > 0; i++) {
        sm_path name = {{0}};
        off_t offset;
        hsize_t bytes;
        if (H5Pget_external(array->creation, i, sizeof name.text - 1, name.text, &offset, &bytes) <
            0)
            return sm_fail_hdf5(err, "cannot find its external files");
        bytes = sm_min(bytes, left);
        SM_TRY(check_external(array, name.text, sm_add((uint64_t)offset, bytes), err));
        left -= bytes;
    }
    return SM_OK;
}

static bool finds(sm_status joined, const sm_path *path)
{
    struct stat status;
    return joined == SM_OK && stat(path->text, &status) == 0;
}

sm_status sm_hdf5_locate_source(const char *own, const char *name, sm_path *path, sm_error *err)
{
    if (strcmp(name, ".") == 0) return sm_path_print(path, err, "%s", own);
    if (name[0] == '/' && finds(sm_path_print(path, err, "%s", name), path)) return SM_OK;

    const char *relative = name[0] == '/' ? sm_last_part(name) : name;
    const sm_path origin = sm_path_parent(own);
    for (const char *prefix = getenv("HDF5_VDS_PREFIX"); prefix && *prefix;) {
        const size_t length = strcspn(prefix, ":");
        if (finds(join(prefix, length, origin.text, relative, path, err), path)) return SM_OK;
        prefix += length + (prefix[length] == ':');
    }
    sm_path real;
    if (finds(sm_path_print(path, err, "%s/%s", origin.text, relative), path) ||
        finds(sm_path_print(path, err, "%s", relative), path) ||
        (realpath(own, real.text) &&
         finds(sm_path_print(path, err, "%s/%s", sm_path_parent(real.text).text, relative), path)))
        return SM_OK;
    return sm_fail(err, SM_INVALID, "its virtual source %s is missing", name);
}

/* What the sources of a virtual dataset add up to. Neighbouring mappings often share a source, so
 * the latest stays open. */
typedef struct {
    sm_hdf5_array *array;
    sm_path file_name, name;
    sm_source *file;
    sm_hdf5_array *source;
    uint64_t files, work_bytes, least_chunk, largest_compressed;
} survey;

static void close_source(survey *all)
{
    sm_hdf5_array_close(all->source);
    sm_source_close(all->file);
    all->source = NULL;
    all->file = NULL;
}

static void count_source(survey *all)
{
    const sm_array_info *source = &all->source->info;
    const uint64_t chunk = sm_product(source->ndim, source->chunk);
    sm_array_info *info = &all->array->info;
    info->stamp = sm_hash(info->stamp, &source->stamp, sizeof source->stamp);
    sm_stamps_add_all(&all->array->base.stamps, &all->source->base.stamps);
    info->compressed |= source->compressed;
    all->work_bytes = sm_max(all->work_bytes, source->work_bytes);
    if (source->layout == SM_LAYOUT_CHUNKED) all->least_chunk = sm_min(all->least_chunk, chunk);
    if (source->compressed) all->largest_compressed = sm_max(all->largest_compressed, chunk);
}

static sm_status open_dataset(survey *all, const char *path, sm_error *err)
{
    const char *name = all->name.text;
    SM_TRY(sm_source_open(path, &all->file, err));
    if (all->file->format != SM_FORMAT_HDF5 && all->file->format != SM_FORMAT_NETCDF4)
        return sm_fail(err, SM_INVALID, "%s is not an HDF5 file", path);
    sm_hdf5_file *file = (sm_hdf5_file *)all->file;
    const hid_t id = H5Dopen2(file->id, name, H5P_DEFAULT);
    if (id < 0) {
        SM_TRY(sm_in_array(sm_hdf5_check_links(file->id, name, err), path, name, err));
        return sm_fail(err, SM_INVALID, "%s has no array '%s'", path, name);
    }
    sm_status rc =
        sm_hdf5_array_make(file, id, name, name, all->array->depth + 1, &all->source, err);
    if (rc == SM_OK) rc = sm_hdf5_array_check(all->source, err);
    return all->array->depth == 0 ? sm_in_array(rc, path, name, err) : rc;
}

static sm_status open_source(survey *all, const sm_path *file_name, const sm_path *name,
                             sm_error *err)
{
    const bool same_file = all->source && strcmp(file_name->text, all->file_name.text) == 0;
    if (same_file && strcmp(name->text, all->name.text) == 0) return SM_OK;
    close_source(all);
    all->files += !same_file;
    all->file_name = *file_name;
    all->name = *name;

    sm_path path;
    SM_TRY(sm_hdf5_locate_source(own_path(all->array), file_name->text, &path, err));
    const sm_status rc = open_dataset(all, path.text, err);
    if (rc == SM_OK)
        count_source(all);
    else if (all->array->depth == 0)
        sm_error_prefix(err, "its virtual source cannot be read");
    return rc;
}

/* In a source's name, %b is the number of a block and %% a percent sign. */
static sm_path expand(const sm_path *pattern, uint64_t block, bool *numbered)
{
    sm_path name;
    size_t used = 0;
    for (const char *at = pattern->text; *at && used + 24 < sizeof name.text; at++) {
        if (at[0] == '%' && at[1] == 'b') {
            used += (size_t)snprintf(name.text + used, 24, "%" PRIu64, block);
            *numbered = true;
        } else {
            name.text[used++] = *at;
        }
        if (at[0] == '%' && at[1]) at++;
    }
    name.text[used] = '\0';
    return name;
}

/* The part of a dataspace that one source takes up, and how often it repeats without limit. */
typedef struct {
    int ndim;
    bool known, unlimited;
    uint64_t end[SM_MAX_DIMS], span[SM_MAX_DIMS], repeats;
} reach;

/* Takes over `space`. */
static reach reach_of(hid_t space, const uint64_t *shape)
{
    reach found = {.ndim = H5Sget_simple_extent_ndims(space), .repeats = 1};
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    found.known = H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
                  H5Sis_regular_hyperslab(space) > 0 &&
                  H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0;
    for (int a = 0; found.known && a < found.ndim; a++) {
        const bool endless = count[a] == H5S_UNLIMITED;
        if (endless) found.repeats = sm_ceil_div(sm_less(shape[a], start[a]), sm_max(1, stride[a]));
        found.unlimited |= endless || block[a] == H5S_UNLIMITED;
        found.span[a] = sm_add(endless ? 0 : sm_mul(sm_less(count[a], 1), stride[a]), block[a]);
        found.end[a] = sm_add(start[a], found.span[a]);
    }
    sm_hdf5_close(space);
    return found;
}

static sm_status check_extent(const survey *all, size_t mapping, sm_error *err)
{
    const sm_array_info *source = &all->source->info;
    const reach taken =
        reach_of(H5Pget_virtual_srcspace(all->array->creation, mapping), source->shape);
    if (!taken.known || taken.unlimited) return SM_OK;
    bool fits = taken.ndim == source->ndim;
    for (int a = 0; fits && a < taken.ndim; a++) fits = taken.end[a] <= source->shape[a];
    if (fits) return SM_OK;
    return sm_fail(err, SM_INVALID, "its virtual source %s has shape %s in %s, but %s is mapped",
                   all->name.text, sm_show_shape(source->ndim, source->shape).text,
                   all->file_name.text, sm_show_shape(taken.ndim, taken.end).text);
}

static sm_status check_source(void *user, size_t mapping, const sm_path *file, const sm_path *name,
                              sm_error *err)
{
    SM_TRY(open_source(user, file, name, err));
    return check_extent(user, mapping, err);
}

static reach reach_of_mapping(hid_t creation, const uint64_t *extent, size_t mapping)
{
    return reach_of(H5Pget_virtual_vspace(creation, mapping), extent);
}

static sm_status visit_mapping(hid_t creation, const uint64_t *extent, size_t mapping,
                               sm_hdf5_source_visit *visit, void *user, sm_error *err)
{
    sm_path files = {{0}}, names = {{0}};
    if (H5Pget_virtual_filename(creation, mapping, files.text, sizeof files.text - 1) < 0 ||
        H5Pget_virtual_dsetname(creation, mapping, names.text, sizeof names.text - 1) < 0)
        return sm_fail_hdf5(err, "cannot read its virtual sources");
    const uint64_t repeats = reach_of_mapping(creation, extent, mapping).repeats;
    bool numbered = false;
    for (uint64_t block = 0; block == 0 || (numbered && block < repeats); block++) {
        const sm_path file = expand(&files, block, &numbered);
        const sm_path name = expand(&names, block, &numbered);
        if (numbered && repeats == 0) break;
        SM_TRY(visit(user, mapping, &file, &name, err));
    }
    return SM_OK;
}

sm_status sm_hdf5_each_source(hid_t creation, const uint64_t *extent, sm_hdf5_source_visit *visit,
                              void *user, sm_error *err)
{
    size_t count;
    if (H5Pget_virtual_count(creation, &count) < 0)
        return sm_fail_hdf5(err, "cannot read its virtual sources");
    for (size_t i = 0; i < count; i++) SM_TRY(visit_mapping(creation, extent, i, visit, user, err));
    return SM_OK;
}

/* One read should open few files, cross few chunks, and not decode a chunk for a small part. */
static void choose_pieces(const survey *all)
{
    sm_array_info *info = &all->array->info;
    sm_info_one_chunk(info);
    if (all->files > FEW_FILES) {
        const reach first = reach_of_mapping(all->array->creation, all->array->extent, 0);
        for (int a = 0; first.known && a < info->ndim; a++)
            info->chunk[a] = sm_max(1, sm_min(info->chunk[a], first.span[a]));
    }
    const uint64_t item_bytes = sm_type_bytes(info->type);
    const uint64_t volume = sm_min(sm_max(SM_PIECE_BYTES / item_bytes, all->largest_compressed),
                                   sm_mul(all->least_chunk, CHUNKS_PER_READ));
    sm_shape_shrink(info->ndim, info->chunk, sm_axes_all(info->ndim), volume);
    const uint64_t files_bytes = sm_min(all->files, 2 * FEW_FILES) * SM_HDF5_FILE_BYTES;
    info->work_bytes += sm_add(all->work_bytes, files_bytes + CHUNKS_PER_READ * 8 * SM_KIB);
}

sm_status sm_hdf5_virtual_study(sm_hdf5_array *array, sm_error *err)
{
    if (array->depth >= SM_HDF5_DEEPEST)
        return sm_fail(err, SM_INVALID, "virtual datasets are nested over %d deep, or in a circle",
                       SM_HDF5_DEEPEST);
    survey all = {.array = array, .least_chunk = UINT64_MAX};
    const sm_status rc =
        sm_hdf5_each_source(array->creation, array->extent, check_source, &all, err);
    close_source(&all);
    if (rc == SM_OK) choose_pieces(&all);
    return rc;
}
