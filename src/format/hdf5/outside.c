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

/* Sources' compressed chunks of this size are too dear to decode again for each part of them. */
#define LARGE_CHUNK_BYTES (128 * SM_KIB)

/* The file that the dataset itself is in. */
static const char *own_path(const sm_hdf5_array *array)
{
    return array->elsewhere ? array->elsewhere : sm_hdf5_file_of(array)->path;
}

/* Joins a prefix, at whose start ${ORIGIN} is `origin`, with a name. */
static sm_status join(const char *prefix, const char *origin, const char *name, sm_path *path,
                      sm_error *err)
{
    static const char mark[] = "${ORIGIN}";
    if (strncmp(prefix, mark, strlen(mark)) != 0)
        return sm_path_print(path, err, "%s/%s", prefix, name);
    prefix += strlen(mark);
    return sm_path_print(path, err, "%s%s%s/%s", origin, *prefix && *prefix != '/' ? "/" : "",
                         prefix, name);
}

static sm_status check_external(sm_hdf5_array *array, const char *name, uint64_t end, sm_error *err)
{
    if (sm_is_address(own_path(array)))
        return sm_fail(err, SM_INVALID, "its values are in %s, " SM_NO_OTHER_OBJECTS, name);
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    sm_path path;
    if (prefix && *prefix && name[0] != '/')
        SM_TRY(join(prefix, sm_path_parent(own_path(array)).text, name, &path, err));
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
    if (sm_is_address(own))
        return sm_fail(err, SM_INVALID, "its virtual source is %s, " SM_NO_OTHER_OBJECTS, name);
    if (name[0] == '/' && finds(sm_path_print(path, err, "%s", name), path)) return SM_OK;

    const char *relative = name[0] == '/' ? sm_last_part(name) : name;
    const sm_path origin = sm_path_parent(own);
    /* The library tries the variable as a list of plain folders, and then whole, with ${ORIGIN}. */
    const char *variable = getenv("HDF5_VDS_PREFIX");
    for (const char *prefix = variable; prefix && *prefix;) {
        const size_t length = strcspn(prefix, ":");
        if (finds(sm_path_print(path, err, "%.*s%s%s", (int)length, prefix, length ? "/" : "",
                                relative),
                  path))
            return SM_OK;
        prefix += length + (prefix[length] == ':');
    }
    if (variable && *variable && finds(join(variable, origin.text, relative, path, err), path))
        return SM_OK;
    sm_path real;
    if (finds(sm_path_print(path, err, "%s/%s", origin.text, relative), path) ||
        finds(sm_path_print(path, err, "%s", relative), path) ||
        (realpath(own, real.text) &&
         finds(sm_path_print(path, err, "%s/%s", sm_path_parent(real.text).text, relative), path)))
        return SM_OK;
    const bool listed = variable && strchr(variable, ':') && strstr(variable, "${ORIGIN}");
    return sm_fail(err, SM_INVALID, "its virtual source %s is missing%s", name,
                   listed ? "; HDF5 does not expand ${ORIGIN} in a list, so write out the folders "
                            "in HDF5_VDS_PREFIX"
                          : "");
}

void sm_hdf5_close_source(sm_hdf5_array *array)
{
    sm_source *file = array->source ? array->source->base.source : NULL;
    sm_hdf5_array_close(array->source);
    sm_source_close(file);
    array->source = NULL;
    array->source_key = 0;
}

static sm_status open_dataset(sm_hdf5_array *array, sm_source *source, const char *path,
                              const char *name, sm_error *err)
{
    if (source->format != SM_FORMAT_HDF5 && source->format != SM_FORMAT_NETCDF4)
        return sm_fail(err, SM_INVALID, "%s is not an HDF5 file", path);
    sm_hdf5_file *file = (sm_hdf5_file *)source;
    /* The library opens a source as it did the file that leads to it. */
    if (file->unclosed && !sm_hdf5_file_of(array)->unclosed)
        return sm_fail(err, SM_INVALID, "%s: %s; if it died, run `h5clear -s` on the file", path,
                       SM_HDF5_UNCLOSED);
    const hid_t id = H5Dopen2(file->id, name, H5P_DEFAULT);
    if (id < 0) {
        SM_TRY(sm_in_array(sm_hdf5_check_links(file->id, name, err), path, name, err));
        return sm_fail(err, SM_INVALID, "%s has no array '%s'", path, name);
    }
    sm_status rc = sm_hdf5_array_make(file, id, name, name, array->depth + 1, &array->source, err);
    if (rc == SM_OK) rc = sm_hdf5_array_check(array->source, err);
    return array->depth == 0 ? sm_in_array(rc, path, name, err) : rc;
}

/* Neighbouring mappings often share a source, so the latest stays open. */
static sm_status open_source(sm_hdf5_array *array, const sm_path *file_name, const sm_path *name,
                             sm_error *err)
{
    const uint64_t file_key = sm_hash_text(sm_hash_text(0, own_path(array)), file_name->text);
    const uint64_t key = sm_hash_text(file_key, name->text) | UINT64_C(1) << 63;
    if (key == array->source_key) return SM_OK;
    sm_hdf5_close_source(array);
    sm_path path;
    sm_source *file;
    SM_TRY(sm_hdf5_locate_source(own_path(array), file_name->text, &path, err));
    sm_status rc = sm_source_open(path.text, &file, err);
    if (rc == SM_OK) rc = open_dataset(array, file, path.text, name->text, err);
    if (!array->source) sm_source_close(file);
    if (rc == SM_OK) array->source_key = key;
    if (rc != SM_OK && array->depth == 0) sm_error_prefix(err, "its virtual source cannot be read");
    return rc;
}

/* What the sources of a virtual dataset add up to. */
typedef struct {
    sm_hdf5_array *array;
    uint64_t last_file; /* a hash of its name */
    uint64_t files, work_bytes, least_chunk, largest_chunk;
    uint64_t largest_compressed; /* the array's `chunk` is that of the first with so many values */
    bool boxes, keeps_chunks;    /* of all mappings, as virtual.c has them */
} survey;

/* Gives the array the source's chunks. Without a mapping of boxes, the last axes are paired. */
static void adopt_chunks(sm_array_info *info, const sm_array_info *source, const sm_hdf5_mapping *m)
{
    for (int a = 0; a < info->ndim; a++) {
        const int s = m ? m->source_axis[a] : a + source->ndim - info->ndim;
        info->chunk[a] =
            s < 0 ? 1 : sm_max(1, sm_min(source->chunk[s], m ? m->to.count[a] : info->shape[a]));
    }
}

static void count_mapping(survey *all, size_t mapping)
{
    sm_hdf5_array *array = all->array;
    const sm_array_info *source = &array->source->info;
    const uint64_t chunk = sm_product(source->ndim, source->chunk);
    sm_hdf5_mapping m;
    const bool box = array->info.ndim > 0 && sm_hdf5_mapping_of(array, mapping, array->source, &m);
    if (source->compressed && chunk > all->largest_compressed) {
        all->largest_compressed = chunk;
        all->keeps_chunks &= mapping == 0;
        adopt_chunks(&array->info, source, box ? &m : NULL);
    }
    all->boxes &= box;
    if (!all->boxes) return;
    all->keeps_chunks &= sm_hdf5_mapping_keeps_chunks(&m, source, &array->info);
    sm_text_append(&array->mapped, m.to.start, (size_t)m.to.ndim * sizeof *m.to.start);
    sm_text_append(&array->mapped, m.to.count, (size_t)m.to.ndim * sizeof *m.to.count);
}

static void count_source(survey *all, const char *file_name)
{
    const sm_array_info *source = &all->array->source->info;
    const uint64_t chunk = sm_product(source->ndim, source->chunk),
                   file = sm_hash_text(0, file_name);
    sm_array_info *info = &all->array->info;
    info->stamp = sm_hash(info->stamp, &source->stamp, sizeof source->stamp);
    sm_stamps_add_all(&all->array->base.stamps, &all->array->source->base.stamps);
    info->compressed |= source->compressed;
    all->files += file != all->last_file;
    all->last_file = file;
    all->work_bytes = sm_max(all->work_bytes, source->work_bytes);
    if (source->layout != SM_LAYOUT_CHUNKED) return;
    all->least_chunk = sm_min(all->least_chunk, chunk);
    all->largest_chunk = sm_max(all->largest_chunk, chunk);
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

/* Takes over `space`. Gives the corner beyond all that it selects, unless that has no limit. */
static bool end_of(hid_t space, const uint64_t *shape, sm_box *end)
{
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    const bool bounded = H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
                         H5Sget_select_bounds(space, low, high) >= 0;
    const reach taken = reach_of(space, shape);
    end->ndim = taken.ndim;
    for (int a = 0; bounded && a < end->ndim; a++) end->count[a] = high[a] + 1;
    return bounded && !taken.unlimited;
}

/* A mapping of all of a source keeps no shape, but it has to fill its place. */
static bool fills_place(const sm_hdf5_array *array, size_t mapping)
{
    const hid_t from = H5Pget_virtual_srcspace(array->creation, mapping),
                to = H5Pget_virtual_vspace(array->creation, mapping);
    const bool whole = H5Sget_select_type(from) == H5S_SEL_ALL;
    const hssize_t places = H5Sget_select_npoints(to);
    sm_hdf5_close(from);
    const sm_array_info *source = &array->source->info;
    return reach_of(to, array->extent).unlimited || !whole ||
           (uint64_t)places <= sm_product(source->ndim, source->shape);
}

static sm_status check_extent(const sm_hdf5_array *array, size_t mapping, const char *file,
                              sm_error *err)
{
    const sm_array_info *source = &array->source->info;
    sm_box end;
    const bool bounded =
        end_of(H5Pget_virtual_srcspace(array->creation, mapping), source->shape, &end);
    bool fits = bounded ? end.ndim == source->ndim : fills_place(array, mapping);
    for (int a = 0; bounded && fits && a < end.ndim; a++) fits = end.count[a] <= source->shape[a];
    if (fits) return SM_OK;
    return sm_fail(err, SM_INVALID, "its virtual source %s has shape %s in %s, but %s is mapped",
                   array->source->name, sm_show_shape(source->ndim, source->shape).text, file,
                   bounded ? sm_show_shape(end.ndim, end.count).text : "more");
}

static sm_status check_source(void *user, size_t mapping, const sm_path *file, const sm_path *name,
                              sm_error *err)
{
    survey *all = user;
    const uint64_t before = all->array->source_key;
    SM_TRY(open_source(all->array, file, name, err));
    if (all->array->source_key != before) count_source(all, file->text);
    count_mapping(all, mapping);
    return check_extent(all->array, mapping, file->text, err);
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

static sm_status open_visited(void *user, size_t mapping, const sm_path *file, const sm_path *name,
                              sm_error *err)
{
    (void)mapping;
    return open_source(user, file, name, err);
}

sm_status sm_hdf5_open_source(sm_hdf5_array *array, size_t mapping, sm_error *err)
{
    return visit_mapping(array->creation, array->extent, mapping, open_visited, array, err);
}

/* One read should open few files, cross few chunks, and not decode a chunk for a small part. */
static void cut_into_pieces(const survey *all)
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
}

/* Large chunks of the sources become the array's own, so that the reader and the planner see them.
 */
static void choose_reading(const survey *all)
{
    sm_hdf5_array *array = all->array;
    sm_array_info *info = &array->info;
    const uint64_t item_bytes = sm_type_bytes(info->type);
    const uint64_t compressed_bytes = sm_mul(all->largest_compressed, item_bytes);
    const bool large = compressed_bytes >= LARGE_CHUNK_BYTES;
    if (large)
        info->layout = SM_LAYOUT_CHUNKED;
    else
        cut_into_pieces(all);
    if (large && all->boxes && !array->mapped.failed && array->depth == 0) {
        const uint64_t kept_bytes = all->keeps_chunks ? 0 : sm_mul(all->largest_chunk, item_bytes);
        info->work_bytes = sm_add(all->work_bytes, sm_add(kept_bytes, SM_HDF5_FILE_BYTES));
        return;
    }
    sm_text_free(&array->mapped);
    /* The library holds a filter's input and output, and grows the output by doubling. */
    const uint64_t decoding_bytes =
        sm_max(all->work_bytes, sm_mul(all->largest_chunk, 4 * item_bytes));
    const uint64_t files_bytes = sm_min(all->files, 2 * FEW_FILES) * SM_HDF5_FILE_BYTES;
    info->work_bytes += sm_add(decoding_bytes, files_bytes + CHUNKS_PER_READ * 8 * SM_KIB);
}

sm_status sm_hdf5_virtual_study(sm_hdf5_array *array, sm_error *err)
{
    if (array->depth >= SM_HDF5_DEEPEST)
        return sm_fail(err, SM_INVALID, "virtual datasets are nested over %d deep, or in a circle",
                       SM_HDF5_DEEPEST);
    survey all = {.array = array, .least_chunk = UINT64_MAX, .boxes = true, .keeps_chunks = true};
    const sm_status rc =
        sm_hdf5_each_source(array->creation, array->extent, check_source, &all, err);
    sm_hdf5_close_source(array);
    if (rc == SM_OK) choose_reading(&all);
    return rc;
}
