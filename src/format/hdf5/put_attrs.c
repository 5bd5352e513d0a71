/* Writes attributes: text as h5py does in plain HDF5, and as netCDF-C does in netCDF-4. */
#include "format/hdf5/writing.h"

#include <string.h>

static hid_t space_of(const sm_attr *attr, bool netcdf)
{
    if (attr->count == 0) return H5Screate(H5S_NULL);
    if (attr->scalar && (!netcdf || attr->type == SM_TEXT)) return H5Screate(H5S_SCALAR);
    hsize_t shape[SM_MAX_DIMS] = {attr->count};
    const bool table = attr->ndim > 0 && !netcdf;
    for (int a = 0; table && a < attr->ndim; a++) shape[a] = attr->shape[a];
    return H5Screate_simple(table ? attr->ndim : 1, shape, NULL);
}

static bool is_ascii(const char *text)
{
    while (*text > 0 && *text < 127) text++;
    return !*text;
}

static bool put_attr(hid_t object, const sm_attr *attr, bool netcdf)
{
    if (netcdf && (attr->type == SM_FLOAT16 || sm_type_is_complex(attr->type))) return false;
    const char *text =
        attr->type == SM_TEXT && attr->scalar ? *(const char *const *)attr->values : NULL;
    const bool fixed = netcdf && text && is_ascii(text);
    const hid_t type = fixed ? sm_hdf5_string_type(strlen(text))
                             : sm_hdf5_type(netcdf && attr->type == SM_BOOL ? SM_INT8 : attr->type);
    const hid_t space = space_of(attr, netcdf);
    const hid_t id = H5Acreate2(object, attr->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written =
        id >= 0 && (attr->count == 0 || H5Awrite(id, type, fixed ? text : attr->values) >= 0);
    sm_hdf5_close(id);
    sm_hdf5_close(space);
    sm_hdf5_close(type);
    return written;
}

void sm_hdf5_put_attrs(const sm_output *output, hid_t object, const sm_attrs *attrs)
{
    for (size_t i = 0; i < attrs->count; i++) {
        const sm_attr *attr = &attrs->items[i];
        if (!sm_attr_is_reserved(attr->name) &&
            put_attr(object, attr, output->format == SM_FORMAT_NETCDF4))
            continue;
        sm_phrase owner = {""};
        H5Iget_name(object, owner.text, sizeof owner.text);
        sm_warn(output->notes, "the attribute '%s' cannot be stored in %s, and is left out of '%s'",
                attr->name, sm_format_name(output->format), owner.text);
    }
}

void sm_hdf5_mark_netcdf(hid_t file)
{
    static const char *const text = "version=2,slabmill=" SM_VERSION;
    const sm_attr mark = {
        .name = "_NCProperties", .type = SM_TEXT, .scalar = true, .count = 1, .values = &text};
    (void)put_attr(file, &mark, true); /* readers do without it */
}

static bool is_classic_type(sm_type type)
{
    return type == SM_INT8 || type == SM_INT16 || type == SM_INT32 || type == SM_FLOAT32 ||
           type == SM_FLOAT64 || type == SM_CHAR;
}

static bool is_classic(const sm_target *target)
{
    const sm_attrs *attrs = &target->attrs;
    for (size_t i = 0; i < attrs->count; i++) {
        const sm_attr *attr = &attrs->items[i];
        if (attr->type == SM_TEXT ? !attr->scalar || !is_ascii(*(const char *const *)attr->values)
                                  : !is_classic_type(attr->type))
            return false;
    }
    return is_classic_type(target->type) && !strchr(target->name, '/');
}

bool sm_hdf5_widen_model(const sm_output *output, hid_t file, const sm_target *target)
{
    static const char mark[] = "_nc3_strict";
    if (H5Aexists(file, mark) <= 0 || is_classic(target)) return true;
    sm_warn(output->notes, "%s leaves netCDF-4's classic model, which cannot hold '%s'",
            output->path, target->name);
    if (H5Aexists(file, "_NCProperties") == 0) sm_hdf5_mark_netcdf(file);
    return H5Adelete(file, mark) >= 0;
}
