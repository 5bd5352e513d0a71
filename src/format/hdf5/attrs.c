/* Reading HDF5 attributes. */
#include "format/hdf5/reading.h"

#include "kernel/cast.h"

#include <stdlib.h>
#include <string.h>

bool sm_hdf5_has_attrs(hid_t object)
{
    /* If that cannot be told, reading them will say why. */
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    return H5Oget_info3(object, &info, H5O_INFO_NUM_ATTRS) < 0 || info.num_attrs > 0;
#else
    H5O_info_t info;
    return H5Oget_info2(object, &info, H5O_INFO_NUM_ATTRS) < 0 || info.num_attrs > 0;
#endif
}

static sm_status read_shape(hid_t id, sm_arena *arena, sm_attr *attr, sm_error *err)
{
    hsize_t extent[H5S_MAX_RANK];
    const hid_t space = H5Aget_space(id);
    const int ndim = space < 0 ? -1 : H5Sget_simple_extent_dims(space, extent, NULL);
    const sm_status rc = ndim < 0 ? sm_fail_hdf5(err, "cannot read its shape") : SM_OK;
    attr->count = (uint64_t)H5Sget_simple_extent_npoints(space);
    sm_hdf5_close(space);
    attr->scalar = ndim == 0 && attr->count == 1;
    if (ndim < 2) return rc;

    uint64_t *shape;
    SM_TRY(SM_NEW(arena, shape, (uint64_t)ndim, err));
    for (int a = 0; a < ndim; a++) shape[a] = extent[a];
    attr->ndim = ndim;
    attr->shape = shape;
    return SM_OK;
}

static sm_status read_numbers(hid_t id, const sm_hdf5_form *form, sm_arena *arena, sm_attr *attr,
                              sm_error *err)
{
    void *values = sm_arena_alloc(arena, attr->count, sm_type_bytes(form->type));
    if (!values) return sm_fail_memory(err);
    if (attr->count > 0 && H5Aread(id, form->memory, values) < 0)
        return sm_fail_hdf5(err, "cannot read it");
    if (form->swapped) sm_swap_bytes(values, values, attr->count, form->type);
    attr->type = form->type;
    attr->values = values;
    return SM_OK;
}

static sm_status read_strings(hid_t id, const sm_hdf5_form *form, sm_arena *arena, sm_attr *attr,
                              sm_error *err)
{
    /* netCDF stores empty text as no value at all. */
    const uint64_t stored = attr->count;
    if (stored == 0 && !form->variable && attr->ndim == 0) {
        attr->count = 1;
        attr->scalar = true;
    }
    void *read = calloc(attr->count + 1, form->item_bytes);
    if (!read) return sm_fail_memory(err);
    sm_status rc = SM_OK;
    if (stored > 0 && H5Aread(id, form->memory, read) < 0) rc = sm_fail_hdf5(err, "cannot read it");

    char **strings = read;
    uint64_t bytes = 0;
    for (uint64_t i = 0; rc == SM_OK && form->variable && i < stored; i++)
        bytes += strings[i] ? strlen(strings[i]) : 0;
    if (rc == SM_OK && bytes <= SM_ATTR_BYTES) {
        const char **texts;
        rc = sm_hdf5_copy_strings(form, read, attr->count, arena, &texts, err);
        attr->type = SM_TEXT;
        attr->values = texts;
    }
    for (uint64_t i = 0; form->variable && i < stored; i++) H5free_memory(strings[i]);
    free(read);
    return rc;
}

static sm_status read_open(hid_t id, sm_arena *arena, sm_attr *attr, sm_error *err)
{
    sm_hdf5_form form = {0};
    const hid_t stored = H5Aget_type(id);
    sm_status rc = sm_hdf5_form_of(stored, &form, err);
    if (rc == SM_OK) rc = read_shape(id, arena, attr, err);
    if (rc == SM_OK && form.type != SM_TYPE_NONE &&
        sm_mul(sm_max(1, attr->count), form.item_bytes) <= SM_ATTR_BYTES)
        rc = sm_type_is_number(form.type) ? read_numbers(id, &form, arena, attr, err)
                                          : read_strings(id, &form, arena, attr, err);
    if (attr->type == SM_TYPE_NONE) *attr = (sm_attr){.name = attr->name};
    sm_hdf5_close(form.memory);
    sm_hdf5_close(stored);
    return rc;
}

static sm_status read_named(hid_t object, const char *name, sm_arena *arena, sm_attr *attr,
                            sm_error *err)
{
    *attr = (sm_attr){.name = name};
    const hid_t id = H5Aopen(object, name, H5P_DEFAULT);
    sm_status rc = id < 0 ? sm_fail_hdf5(err, "cannot open it") : SM_OK;
    if (rc == SM_OK) rc = read_open(id, arena, attr, err);
    sm_hdf5_close(id);
    if (rc != SM_OK) sm_error_prefix(err, "attribute %s", name);
    return rc;
}

sm_status sm_hdf5_attr_read(hid_t object, const char *name, sm_arena *arena, sm_attr *attr,
                            sm_error *err)
{
    *attr = (sm_attr){.name = name};
    return H5Aexists(object, name) == 0 ? SM_OK : read_named(object, name, arena, attr, err);
}

bool sm_hdf5_attr_begins(hid_t object, const char *name, const char *prefix)
{
    sm_arena arena = {0};
    sm_attr attr;
    sm_error ignored;
    const bool begins = sm_hdf5_attr_read(object, name, &arena, &attr, &ignored) == SM_OK &&
                        attr.type == SM_TEXT && attr.count == 1 &&
                        strncmp(*(const char *const *)attr.values, prefix, strlen(prefix)) == 0;
    sm_arena_free(&arena);
    return begins;
}

typedef struct {
    sm_arena *arena;
    sm_attrs *attrs;
    sm_error *err;
    sm_status status;
    bool netcdf;
} gathering;

static sm_status gather(gathering *all, hid_t object, const char *name)
{
    /* Old netCDF-4 files are marked on their variables alone. */
    if (strncmp(name, "_Netcdf4", strlen("_Netcdf4")) == 0) all->netcdf = true;
    if (sm_attr_is_reserved(name)) return SM_OK;
    sm_attr attr;
    SM_TRY(read_named(object, name, all->arena, &attr, all->err));
    SM_TRY(sm_copy_as_utf8(name, strlen(name), all->arena, &attr.name, all->err));
    return sm_attrs_put(all->attrs, all->arena, &attr, all->err);
}

static herr_t visit_attr(hid_t object, const char *name, const H5A_info_t *info, void *user)
{
    (void)info;
    gathering *all = user;
    all->status = gather(all, object, name);
    return all->status == SM_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

sm_status sm_hdf5_attrs_read(hid_t object, bool netcdf, sm_arena *arena, sm_attrs *attrs,
                             sm_error *err)
{
    gathering all = {.arena = arena, .attrs = attrs, .err = err, .netcdf = netcdf};
    /* The order of creation is the author's, but not every file records it. */
    if (H5Aiterate2(object, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, visit_attr, &all) < 0 &&
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attr, &all) < 0)
        return sm_fail_hdf5(err, "cannot read its attributes");
    for (size_t i = 0; all.netcdf && i < attrs->count; i++)
        if (attrs->items[i].count == 1 && attrs->items[i].ndim == 0) attrs->items[i].scalar = true;
    return all.status;
}
