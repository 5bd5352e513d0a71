/* Dimension scales, and the dimensions that netCDF makes of them.
 *
 * The attributes are read directly. The high-level calls open every scale, and the library finds
 * a scale's name by opening every object in the file. */
#include "format/hdf5/reading.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

bool sm_hdf5_is_bare_dimension(hid_t dataset)
{
    return sm_hdf5_attr_begins(dataset, "NAME", SM_BARE_DIMENSION);
}

bool sm_hdf5_is_scale(hid_t dataset)
{
    return sm_hdf5_attr_begins(dataset, "CLASS", "DIMENSION_SCALE");
}

static uint64_t attr_count(hid_t attr)
{
    const hid_t space = H5Aget_space(attr);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    sm_hdf5_close(space);
    return count < 0 ? 0 : (uint64_t)count;
}

/* Of several scales on an axis netCDF takes the last. Axes without one are left alone. */
static sm_status find_attached(const sm_hdf5_array *array, hobj_ref_t *addresses, sm_error *err)
{
    if (H5Aexists(array->id, "DIMENSION_LIST") <= 0) return SM_OK;
    const hid_t attr = H5Aopen(array->id, "DIMENSION_LIST", H5P_DEFAULT);
    const hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ), stored = H5Aget_type(attr);
    hvl_t lists[SM_MAX_DIMS] = {{0}};
    sm_status rc = SM_OK;
    if (attr_count(attr) == (uint64_t)array->info.ndim &&
        H5Tdetect_class(stored, H5T_REFERENCE) > 0 && H5Tget_class(stored) == H5T_VLEN &&
        H5Aread(attr, type, lists) < 0)
        rc = sm_fail_hdf5(err, "cannot read the list of its dimensions");
    for (int a = 0; rc == SM_OK && a < array->info.ndim; a++) {
        if (lists[a].len > 0) addresses[a] = ((const hobj_ref_t *)lists[a].p)[lists[a].len - 1];
        H5free_memory(lists[a].p);
    }
    sm_hdf5_close(stored);
    sm_hdf5_close(type);
    sm_hdf5_close(attr);
    return rc;
}

/* Addresses mean nothing outside their file, so those behind an external link are not kept. */
static sm_hdf5_scale *recall(const sm_hdf5_array *array, hobj_ref_t address)
{
    sm_hdf5_file *file = sm_hdf5_file_of(array);
    for (size_t i = 0; !array->elsewhere && i < SM_COUNT(file->scales); i++)
        if (file->scales[i].address == address) return &file->scales[i];
    sm_hdf5_scale *scale = &file->scales[file->scales_seen++ % SM_COUNT(file->scales)];
    free(scale->name);
    *scale = (sm_hdf5_scale){.address = array->elsewhere ? 0 : address};
    return scale;
}

/* A scale, sought by its address or by its number in netCDF. */
typedef struct {
    hobj_ref_t address;
    long double number;
    char *name;
} search;

typedef herr_t link_test(hid_t group, const char *name, const sm_hdf5_link *link, void *user);

static herr_t found(search *wanted, const char *name)
{
    wanted->name = strdup(name);
    return H5_ITER_STOP;
}

static herr_t test_address(hid_t group, const char *name, const sm_hdf5_link *link, void *user)
{
    if (link->type != H5L_TYPE_HARD) return H5_ITER_CONT;
#if H5_VERSION_GE(1, 12, 0)
    haddr_t address = HADDR_UNDEF;
    H5VLnative_token_to_addr(group, link->u.token, &address);
#else
    (void)group;
    const haddr_t address = link->u.address;
#endif
    return address == ((search *)user)->address ? found(user, name) : H5_ITER_CONT;
}

int sm_hdf5_scale_number(hid_t scale)
{
    sm_arena arena = {0};
    sm_attr attr;
    sm_error ignored;
    int32_t number = -1;
    if (sm_hdf5_attr_read(scale, "_Netcdf4Dimid", &arena, &attr, &ignored) == SM_OK &&
        sm_type_is_integer(attr.type) && attr.count == 1)
        (void)sm_value_set(SM_INT32, &number, sm_value_get(attr.type, attr.values));
    sm_arena_free(&arena);
    return number;
}

static herr_t test_number(hid_t group, const char *name, const sm_hdf5_link *link, void *user)
{
    if (link->type != H5L_TYPE_HARD) return H5_ITER_CONT;
    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    const bool matches = object >= 0 && sm_hdf5_is_scale(object) &&
                         sm_hdf5_scale_number(object) == ((search *)user)->number;
    sm_hdf5_close(object);
    return matches ? found(user, name) : H5_ITER_CONT;
}

/* Looks where netCDF may put a dimension: in the array's group, then in those above it. */
static char *search_upwards(const sm_hdf5_array *array, link_test *test, search wanted)
{
    sm_path group;
    if (array->elsewhere || H5Iget_name(array->id, group.text, sizeof group.text) <= 0) return NULL;
    do {
        group = sm_path_parent(group.text);
        sm_hdf5_links_iterate(array->id, group.text, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, test,
                              &wanted, H5P_DEFAULT);
    } while (!wanted.name && group.text[0] == '/' && group.text[1]);
    return wanted.name;
}

static const char *scale_name(const sm_hdf5_array *array, hobj_ref_t address)
{
    sm_hdf5_scale *scale = recall(array, address);
    if (!scale->name)
        scale->name = search_upwards(array, test_address, (search){.address = address});
    sm_path path;
    if (!scale->name &&
        H5Rget_name(array->id, H5R_OBJECT, &address, path.text, sizeof path.text) > 0)
        scale->name = strdup(path.text);
    return scale->name;
}

/* Names an axis that has no name yet. Accepts NULL. */
static sm_status offer(const char *name, sm_arena *arena, const char **axis, sm_error *err)
{
    if (*axis || !sm_is_axis_name(name)) return SM_OK;
    return sm_copy_as_utf8(name, strlen(name), arena, axis, err);
}

/* A scale can have none attached. netCDF lists the dimensions of one with several axes. */
static sm_status name_own_axes(const sm_hdf5_array *array, sm_arena *arena, const char **names,
                               sm_error *err)
{
    sm_attr numbers = {0};
    if (array->info.ndim > 1)
        SM_TRY(sm_hdf5_attr_read(array->id, "_Netcdf4Coordinates", arena, &numbers, err));
    const bool listed =
        sm_type_is_integer(numbers.type) && numbers.count == (uint64_t)array->info.ndim;
    if (array->info.ndim == 1 || listed)
        SM_TRY(offer(sm_last_part(array->link), arena, &names[0], err));
    for (uint64_t a = 1; listed && a < numbers.count; a++) {
        const char *value = (const char *)numbers.values + a * sm_type_bytes(numbers.type);
        char *name = search_upwards(array, test_number,
                                    (search){.number = sm_value_get(numbers.type, value)});
        const sm_status rc = offer(name, arena, &names[a], err);
        free(name);
        SM_TRY(rc);
    }
    return SM_OK;
}

static sm_status name_by_scale(const sm_hdf5_array *array, hobj_ref_t address, int axis,
                               sm_arena *arena, sm_array_labels *labels, sm_error *err)
{
    const char *name = address ? scale_name(array, address) : NULL;
    if (!name) return SM_OK;
    SM_TRY(offer(sm_last_part(name), arena, &labels->dims[axis], err));
    if (*name != '/' || array->elsewhere || !labels->dims[axis]) return SM_OK;
    return sm_arena_print(arena, &labels->scales[axis], err, "%s", name);
}

sm_status sm_hdf5_name_axes(sm_hdf5_array *array, sm_arena *arena, sm_array_labels *labels,
                            sm_error *err)
{
    const int ndim = array->info.ndim;
    hobj_ref_t addresses[SM_MAX_DIMS] = {0};
    SM_TRY(find_attached(array, addresses, err));
    int named = 0;
    for (int a = 0; a < ndim; a++) {
        SM_TRY(name_by_scale(array, addresses[a], a, arena, labels, err));
        named += labels->dims[a] != NULL;
    }
    if (named < ndim && sm_hdf5_is_scale(array->id))
        SM_TRY(name_own_axes(array, arena, labels->dims, err));

    sm_attr captions;
    SM_TRY(sm_hdf5_attr_read(array->id, "DIMENSION_LABELS", arena, &captions, err));
    labels->captioned = captions.type == SM_TEXT && captions.count == (uint64_t)ndim;
    for (int a = 0; labels->captioned && a < ndim; a++)
        SM_TRY(offer(((const char *const *)captions.values)[a], arena, &labels->dims[a], err));
    return SM_OK;
}

/* Writers differ in the names of the two members, by which the library matches them. */
static hid_t use_type(hid_t attr)
{
    const hid_t stored = H5Aget_type(attr),
                type = H5Tcreate(H5T_COMPOUND, sizeof(sm_hdf5_scale_use));
    char *first = H5Tget_member_name(stored, 0), *second = H5Tget_member_name(stored, 1);
    if (first && second) {
        H5Tinsert(type, first, offsetof(sm_hdf5_scale_use, address), H5T_STD_REF_OBJ);
        H5Tinsert(type, second, offsetof(sm_hdf5_scale_use, axis), H5T_NATIVE_INT);
    }
    H5free_memory(first);
    H5free_memory(second);
    sm_hdf5_close(stored);
    return type;
}

/* 0 for a dataset that is gone, whose entry may linger. */
static uint64_t length_of(hid_t near, sm_hdf5_scale_use use)
{
    hsize_t extent[H5S_MAX_RANK];
    const hid_t dataset = H5Rdereference2(near, H5P_DEFAULT, H5R_OBJECT, &use.address);
    const int ndim = sm_hdf5_dataset_extent(dataset, extent, NULL);
    sm_hdf5_close(dataset);
    return use.axis >= 0 && use.axis < ndim ? extent[use.axis] : 0;
}

sm_status sm_hdf5_scale_uses(hid_t scale, sm_hdf5_scale_use **uses, uint64_t *count, sm_error *err)
{
    *uses = NULL;
    *count = 0;
    if (H5Aexists(scale, "REFERENCE_LIST") == 0) return SM_OK;
    const hid_t attr = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT), type = use_type(attr);
    *count = attr_count(attr);
    *uses = calloc(*count + 1, sizeof **uses);
    sm_status rc = *uses ? SM_OK : sm_fail_memory(err);
    if (rc == SM_OK && H5Aread(attr, type, *uses) < 0)
        rc = sm_fail_hdf5(err, "cannot find the arrays that share a dimension");
    sm_hdf5_close(type);
    sm_hdf5_close(attr);
    return rc;
}

static sm_status lengthen_by_uses(hid_t scale, uint64_t *length, sm_error *err)
{
    sm_hdf5_scale_use *uses;
    uint64_t count;
    const sm_status rc = sm_hdf5_scale_uses(scale, &uses, &count, err);
    for (uint64_t i = 0; rc == SM_OK && i < count; i++)
        *length = sm_max(*length, length_of(scale, uses[i]));
    free(uses);
    return rc;
}

/* An unlimited dimension is as long as its longest variable. Plain HDF5 has no such rule. */
static sm_status measure(const sm_hdf5_array *array, hobj_ref_t address, uint64_t *length,
                         sm_error *err)
{
    const hid_t scale = H5Rdereference2(array->id, H5P_DEFAULT, H5R_OBJECT, &address);
    if (scale < 0) return SM_OK;
    sm_status rc = SM_OK;
    if (array->base.source->format == SM_FORMAT_NETCDF4 || H5Aexists(scale, "_Netcdf4Dimid") > 0) {
        *length = length_of(scale, (sm_hdf5_scale_use){address, 0});
        rc = lengthen_by_uses(scale, length, err);
    }
    sm_hdf5_close(scale);
    return rc;
}

sm_status sm_hdf5_lengthen(sm_hdf5_array *array, sm_axes unlimited, sm_error *err)
{
    hobj_ref_t addresses[SM_MAX_DIMS] = {0};
    SM_TRY(find_attached(array, addresses, err));
    if (!addresses[0] && sm_hdf5_is_scale(array->id))
        H5Rcreate(&addresses[0], array->id, ".", H5R_OBJECT, H5I_INVALID_HID);
    for (int a = 0; a < array->info.ndim; a++) {
        if (!sm_axes_has(unlimited, a) || !addresses[a]) continue;
        sm_hdf5_scale *scale = recall(array, addresses[a]);
        if (!scale->measured) SM_TRY(measure(array, addresses[a], &scale->length, err));
        scale->measured = true;
        array->info.shape[a] = sm_max(array->info.shape[a], scale->length);
    }
    return SM_OK;
}
