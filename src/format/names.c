#include "format/names.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_PART_BYTES = 255,  /* of a file's name, and what netCDF-C reads back */
    MOST_NAME_BYTES = 4000, /* our readers keep a name in a path */
    /* A chunk's path must fit as well: the journal's folders, and the longest key. */
    MOST_ZARR_PATH_BYTES = PATH_MAX - 64 - 22 * SM_MAX_DIMS,
    MOST_ZARR_GROUPS = 64,    /* each has consolidated metadata of all below it */
    MOST_NETCDF_GROUPS = 900, /* Python's readers recurse, and may do so 1,000 times */
};

/* A name without its groups, which need not end in a NUL. */
typedef struct {
    const char *text;
    size_t bytes;
} word;

static bool begins(word name, const char *prefix)
{
    return name.bytes >= strlen(prefix) && memcmp(name.text, prefix, strlen(prefix)) == 0;
}

static bool equals(word name, const char *text)
{
    return name.bytes == strlen(text) && begins(name, text);
}

static bool is_utf8(word name)
{
    for (size_t at = 0, length; at < name.bytes; at += length)
        if ((length = (size_t)sm_utf8_length(name.text + at)) == 0) return false;
    return true;
}

/* These give what is wrong with a name, or NULL. */
static const char *zarr_fault(sm_format format, word name)
{
    if (begins(name, ".z") || equals(name, "zarr.json") ||
        (format == SM_FORMAT_ZARR3 && (begins(name, "__") || strspn(name.text, ".") >= name.bytes)))
        return "Zarr keeps that name for itself";
    if (memchr(name.text, '\\', name.bytes)) return "Zarr's readers take a backslash for a slash";
    if (name.bytes > MOST_PART_BYTES) return "a folder's name has 255 bytes at most";
    return is_utf8(name) ? NULL : "Zarr's names are UTF-8";
}

static const char *netcdf_fault(word name)
{
    if (name.bytes > MOST_PART_BYTES) return "netCDF's names have 255 bytes at most";
    if (name.bytes && ((unsigned char)*name.text <= ' ' || *name.text == 0x7F))
        return "netCDF's names do not begin with a space or a control character";
    return is_utf8(name) ? NULL : "netCDF's names are UTF-8";
}

/* Of a group, an array or an HDF5 dimension, each of which is a member of a group. */
static const char *member_fault(sm_format format, word name)
{
    if (!name.bytes || equals(name, ".") || memchr(name.text, '/', name.bytes))
        return "it would be taken for a path";
    if (sm_format_is_zarr(format)) return zarr_fault(format, name);
    if (format != SM_FORMAT_NETCDF4) return NULL;
    return begins(name, "_nc4_non_coord_") ? "netCDF keeps that name for itself"
                                           : netcdf_fault(name);
}

static sm_status refuse(const char *kind, word name, const char *fault, const char *remedy,
                        sm_error *err)
{
    return sm_fail(err, SM_INVALID, "%s cannot be named '%.*s%s', as %s; %s", kind,
                   (int)sm_min(name.bytes, 60), name.text, name.bytes > 60 ? "..." : "", fault,
                   remedy);
}

static sm_status check_path(sm_format format, const char *path, const char *name,
                            const char *remedy, sm_error *err)
{
    const bool zarr = sm_format_is_zarr(format);
    if (!*name)
        return zarr ? SM_OK
                    : sm_fail(err, SM_INVALID,
                              "only a Zarr store can have an array at its root; give the dataset "
                              "a name");
    size_t groups = 0;
    for (const char *part = name;; part += strcspn(part, "/") + 1, groups++) {
        const word member = {part, strcspn(part, "/")};
        const char *fault = member_fault(format, member);
        if (fault)
            return refuse(part[member.bytes] ? "a group" : "an array", member, fault, remedy, err);
        if (!part[member.bytes]) break;
    }
    const size_t most_groups = zarr                          ? MOST_ZARR_GROUPS
                               : format == SM_FORMAT_NETCDF4 ? MOST_NETCDF_GROUPS
                                                             : SIZE_MAX;
    if (groups > most_groups)
        return sm_fail(err, SM_INVALID,
                       "'%.40s...' lies %zu groups deep, and %s is read to a depth of %zu; %s",
                       name, groups, sm_format_name(format), most_groups, remedy);
    const size_t most_bytes = zarr ? sm_less(MOST_ZARR_PATH_BYTES, strlen(path)) : MOST_NAME_BYTES;
    if (strlen(name) <= most_bytes) return SM_OK;
    return sm_fail(err, SM_INVALID, "'%.40s...' has %zu bytes, and a name here may have %zu; %s",
                   name, strlen(name), most_bytes, remedy);
}

sm_status sm_names_check_array(sm_format format, const char *path, const char *name, sm_error *err)
{
    return check_path(format, path, name, "choose another name", err);
}

/* Zarr keeps dimensions and attributes in JSON, which takes any text. An attribute that HDF5 itself
 * refuses is left out with a warning. */
sm_status sm_names_check_attrs(sm_format format, const sm_attrs *attrs, sm_error *err)
{
    for (size_t i = 0; format == SM_FORMAT_NETCDF4 && i < attrs->count; i++) {
        const word name = {attrs->items[i].name, strlen(attrs->items[i].name)};
        const char *fault = netcdf_fault(name);
        if (fault)
            return refuse("an attribute", name, fault,
                          "rename it in the input, or write another format", err);
    }
    return SM_OK;
}

sm_status sm_names_check_target(sm_format format, const char *path, const sm_target *target,
                                sm_error *err)
{
    SM_TRY(check_path(format, path, target->name, "rename it, or write another format", err));
    const bool scales = format == SM_FORMAT_NETCDF4 || (format == SM_FORMAT_HDF5 && target->named);
    for (int a = 0; scales && a < target->ndim; a++) {
        const word name = {target->dims[a], strlen(target->dims[a])};
        const char *fault = member_fault(format, name);
        if (fault) return refuse("a dimension", name, fault, "rename it with input.dims", err);
    }
    return sm_names_check_attrs(format, &target->attrs, err);
}
