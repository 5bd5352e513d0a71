#include "labels/pyramid.h"

#include "base/checked.h"
#include "format/zarr/json.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A new reference to a member of the group's metadata, or NULL. Version 0.5 has them in `ome`. */
static json_t *load(const sm_attrs *group, const char *key)
{
    const sm_attr *ome = sm_attrs_find(group, "ome"), *attr = ome ? ome : sm_attrs_find(group, key);
    if (!attr || !attr->json) return NULL;
    const char *text = *(const char *const *)attr->values;
    json_t *json;
    sm_error ignored; /* what cannot be read is not carried */
    if (sm_json_parse(text, strlen(text), &json, &ignored) != SM_OK || !ome) return json;
    json_t *member = json_incref(json_object_get(json, key));
    json_decref(json);
    return member;
}

static bool is_at(const json_t *dataset, const char *name)
{
    return sm_same_text(sm_json_get_string(json_object_get(dataset, "path")), name);
}

/* Before version 0.4, axes are bare names or absent. */
static const char *axis_name(const json_t *image, size_t axis)
{
    return sm_json_get_string(
        json_object_get(json_array_get(json_object_get(image, "axes"), axis), "name"));
}

static bool has_level(const json_t *image, const char *name, size_t ndim)
{
    const json_t *datasets = json_object_get(image, "datasets");
    bool found = false;
    for (size_t i = 0; i < json_array_size(datasets); i++)
        found |= is_at(json_array_get(datasets, i), name);
    const json_t *axes = json_object_get(image, "axes");
    return found && (!axes || json_array_size(axes) == ndim);
}

sm_status sm_pyramid_axes(const sm_attrs *group, const char *name, int ndim, sm_arena *arena,
                          const char ***axes, sm_error *err)
{
    json_t *images = load(group, "multiscales");
    sm_status rc = SM_OK;
    *axes = NULL;
    for (size_t i = 0; rc == SM_OK && ndim > 0 && !*axes && i < json_array_size(images); i++) {
        const json_t *image = json_array_get(images, i);
        if (!has_level(image, name, (size_t)ndim)) continue;
        rc = SM_NEW(arena, *axes, (uint64_t)ndim, err);
        for (size_t a = 0; rc == SM_OK && a < (size_t)ndim && axis_name(image, a); a++)
            rc = sm_json_copy_string(axis_name(image, a), arena, &(*axes)[a], err);
    }
    json_decref(images);
    return rc;
}

/* Leaves each image the levels that are written, under their new names, and drops images that
 * have none. Gives false if memory runs out. */
static bool keep_levels(json_t *images, const sm_level *levels, size_t count, sm_format format)
{
    bool done = true;
    for (size_t i = json_array_size(images); i-- > 0;) {
        json_t *image = json_array_get(images, i), *datasets = json_object_get(image, "datasets");
        for (size_t d = json_array_size(datasets); d-- > 0;) {
            json_t *dataset = json_array_get(datasets, d);
            const sm_level *level = levels;
            while (level < levels + count && !is_at(dataset, level->from)) level++;
            if (level == levels + count)
                json_array_remove(datasets, d);
            else
                done &= json_object_set_new(dataset, "path", sm_json_text(level->to)) == 0;
        }
        if (json_array_size(datasets) == 0)
            json_array_remove(images, i);
        else if (format == SM_FORMAT_ZARR3)
            json_object_del(image, "version");
        else if (axis_name(image, 0))
            done &= json_object_set_new(image, "version", json_string("0.4")) == 0;
    }
    return done;
}

static sm_status put_json(sm_attrs *attrs, const char *name, const json_t *json, sm_arena *arena,
                          sm_error *err)
{
    if (!json) return SM_OK;
    const char **value;
    SM_TRY(SM_NEW(arena, value, 1, err));
    sm_text text = {0};
    sm_json_print(&text, json);
    sm_status rc = sm_text_check(&text, err);
    if (rc == SM_OK) rc = sm_arena_print(arena, value, err, "%s", text.data);
    sm_text_free(&text);
    SM_TRY(rc);
    const sm_attr attr = {name, SM_TEXT, .scalar = true, .json = true, .count = 1, .values = value};
    return sm_attrs_put(attrs, arena, &attr, err);
}

sm_status sm_pyramid_describe(const sm_attrs *group, const sm_level *levels, size_t count,
                              sm_format format, bool same_values, sm_arena *arena, sm_attrs *attrs,
                              sm_error *err)
{
    static const char *const keys[] = {"multiscales", "omero", "image-label"};
    if (count == 0) return SM_OK;
    json_t *ome = json_pack("{ss}", "version", "0.5");
    bool done = ome != NULL;
    for (size_t k = 0; done && k < (same_values ? SM_COUNT(keys) : 1); k++) {
        json_t *member = load(group, keys[k]);
        json_object_del(member, "version");
        json_object_del(member, "source"); /* the image that labels belong to stays behind */
        if (member) done = json_object_set_new(ome, keys[k], member) == 0;
    }
    done = done && keep_levels(json_object_get(ome, *keys), levels, count, format);

    sm_status rc = done ? SM_OK : sm_fail_memory(err);
    if (rc == SM_OK && format == SM_FORMAT_ZARR3) rc = put_json(attrs, "ome", ome, arena, err);
    for (size_t k = 0; rc == SM_OK && format == SM_FORMAT_ZARR2 && k < SM_COUNT(keys); k++)
        rc = put_json(attrs, keys[k], json_object_get(ome, keys[k]), arena, err);
    json_decref(ome);
    return rc;
}

static const char *type_by_name(const char *name)
{
    static const char *const types[][2] = {
        {"t", "time"},          {"time", "time"},        {"c", "channel"}, {"ch", "channel"},
        {"channel", "channel"}, {"channels", "channel"}, {"z", "space"}};
    for (size_t i = 0; i < SM_COUNT(types); i++)
        if (strcasecmp(name, types[i][0]) == 0) return types[i][1];
    return NULL;
}

/* OME-Zarr allows a time, then one channel or axis of no type, and then 2 or 3 axes of space. */
static sm_status choose_types(const sm_image *image, const char **types, sm_error *err)
{
    const int ndim = image->ndim;
    int space = (int)sm_min((uint64_t)__builtin_ctz(image->halved), (uint64_t)ndim - 2);
    for (int a = 0; a < ndim; a++) types[a] = type_by_name(image->names[a]);
    if (space > 0 && ndim - space == 2) {
        const char *type = types[space - 1];
        const bool crowded = space == 3 || (space == 2 && !sm_same_text(types[0], "time"));
        space -= type ? strcmp(type, "space") == 0 : crowded || image->sizes[space - 1] != 0;
    }
    bool fits = ndim - space <= 3 && space <= 2;
    for (int a = 0; a < ndim; a++) {
        if (a >= space || sm_same_text(types[a], "space")) types[a] = a >= space ? "space" : NULL;
        for (int b = 0; b < a; b++) fits &= strcmp(image->names[a], image->names[b]) != 0;
    }
    if (space == 2 && !types[0]) types[0] = "time";
    if (fits && (space < 2 || (strcmp(types[0], "time") == 0 && !sm_same_text(types[1], "time"))))
        return SM_OK;
    sm_error_set(err, SM_INVALID,
                 "OME-Zarr has a time, a channel and then 2 or 3 axes of space, which begin no "
                 "later than the first halved one; transpose or rename the axes");
    for (int a = 0; a < ndim; a++) sm_error_append(err, "%s %s", a ? "," : "", image->names[a]);
    return SM_INVALID;
}

/* A unit without any sizes is that of all space. */
static json_t *axes_json(const sm_image *image, const char *const *types)
{
    json_t *axes = json_array();
    bool sized = false;
    for (int a = 0; a < image->ndim; a++) sized |= image->sizes[a] != 0;
    for (int a = 0; a < image->ndim; a++) {
        const bool measured =
            image->unit && sm_same_text(types[a], "space") && (!sized || image->sizes[a] != 0);
        json_array_append_new(axes, json_pack("{so ss* so*}", "name", sm_json_text(image->names[a]),
                                              "type", types[a], "unit",
                                              measured ? sm_json_text(image->unit) : NULL));
    }
    return axes;
}

/* A position is that of a pixel's middle, which for a mean lies between those of the first level.
 */
static json_t *level_json(const sm_image *image, int level)
{
    json_t *scale = json_array(), *translation = json_array();
    for (int a = 0; a < image->ndim; a++) {
        const double size = image->sizes[a] != 0 ? image->sizes[a] : 1,
                     pixels = sm_axes_has(image->halved, a) ? ldexp(1, level) : 1;
        json_array_append_new(scale, json_real(size * pixels));
        json_array_append_new(translation, json_real(size * (pixels - 1) / 2));
    }
    return json_pack("{so s[{ss so}{ss so}]}", "path", json_sprintf("%d", level),
                     "coordinateTransformations", "type", "scale", "scale", scale, "type",
                     "translation", "translation", translation);
}

sm_status sm_pyramid_make(const sm_image *image, sm_format format, sm_arena *arena, sm_attrs *attrs,
                          sm_error *err)
{
    const bool v3 = format == SM_FORMAT_ZARR3;
    const char *types[SM_IMAGE_AXES] = {0};
    SM_TRY(choose_types(image, types, err));
    json_t *datasets = json_array();
    for (int level = 0; level < image->levels; level++)
        json_array_append_new(datasets, level_json(image, level));
    json_t *json = json_pack("[{ss* so so ss}]", "version", v3 ? NULL : "0.4", "axes",
                             axes_json(image, types), "datasets", datasets, "type", "mean");
    if (v3) json = json_pack("{ss so}", "version", "0.5", "multiscales", json);
    const sm_status rc =
        json ? put_json(attrs, v3 ? "ome" : "multiscales", json, arena, err) : sm_fail_memory(err);
    json_decref(json);
    return rc;
}
