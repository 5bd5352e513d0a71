/* input.generate: the recipe for an array of random numbers. */
#include "base/checked.h"
#include "job/read.h"

#include <math.h>

static sm_status read_shape(const sm_parser *in, const sm_yaml *map, sm_recipe *recipe)
{
    sm_yaml *shape;
    size_t count;
    SM_TRY(sm_require(in, map, "shape", "[64, 10000]", &shape));
    sm_yaml *lengths = sm_yaml_values(shape, &count);
    if (count == 0 || count > SM_MAX_DIMS)
        return sm_refuse(in, shape, "shape must have from 1 to %d dimensions, not %zu", SM_MAX_DIMS,
                         count);
    recipe->ndim = (int)count;
    for (size_t a = 0; a < count; a++) {
        long double length = 0;
        SM_TRY(sm_read_whole(in, &lengths[a], 1, SM_MAX_EXTENT, &length));
        recipe->shape[a] = (uint64_t)length;
    }
    const uint64_t volume = sm_product(recipe->ndim, recipe->shape);
    if (sm_mul(volume, sm_type_bytes(recipe->type)) <= SM_MAX_EXTENT) return SM_OK;
    return sm_refuse(in, shape, "an array of this shape is larger than the limit of %s",
                     sm_show_bytes(SM_MAX_EXTENT).text);
}

static sm_status read_type(const sm_parser *in, const sm_yaml *map, sm_recipe *recipe)
{
    const bool integers = recipe->distribution == SM_INTEGERS;
    sm_yaml *node = sm_yaml_find(map, "dtype");
    recipe->type = integers ? SM_INT64 : SM_FLOAT64;
    if (!node) return SM_OK;
    SM_TRY(sm_read_type(in, node, &recipe->type));
    const char kind = sm_type_kind(recipe->type);
    if (integers) return kind != 'c' ? SM_OK : sm_refuse_value(in, node, "a real type");
    if (kind == 'f') return SM_OK;
    return sm_refuse_value(in, node, "float16, float32 or float64 for this distribution");
}

/* Reads a parameter that the array's own type must be able to hold. */
static sm_status read_parameter(const sm_parser *in, sm_yaml *node, sm_type type, double *value)
{
    unsigned char room[SM_MAX_ITEM_BYTES];
    if (!node) return SM_OK;
    SM_TRY(sm_read_real(in, node, value));
    if (sm_value_set(type, room, *value)) return SM_OK;
    return sm_refuse(in, node, "%s cannot hold a %s of %s; choose a wider dtype",
                     sm_type_name(type), node->key, node->text);
}

static sm_status read_normal(const sm_parser *in, const sm_yaml *map, sm_recipe *recipe)
{
    sm_yaml *std = sm_yaml_find(map, "std");
    SM_TRY(read_parameter(in, sm_yaml_find(map, "mean"), recipe->type, &recipe->mean));
    SM_TRY(read_parameter(in, std, recipe->type, &recipe->std));
    return sm_read_nonnegative(in, std, &recipe->std);
}

static sm_status read_uniform(const sm_parser *in, const sm_yaml *map, sm_recipe *recipe)
{
    SM_TRY(read_parameter(in, sm_yaml_find(map, "low"), recipe->type, &recipe->low));
    SM_TRY(read_parameter(in, sm_yaml_find(map, "high"), recipe->type, &recipe->high));
    if (recipe->low >= recipe->high)
        return sm_refuse(in, map, "low (%g) must be less than high (%g)", recipe->low,
                         recipe->high);
    if (isfinite(recipe->high - recipe->low)) return SM_OK;
    return sm_refuse(in, map, "the range from low to high is too wide for float64");
}

/* Whether the type holds every whole number from `first` to `last` exactly. */
static bool holds_range(sm_type type, long double first, long double last)
{
    unsigned char room[SM_MAX_ITEM_BYTES];
    if (!sm_type_is_float(type))
        return sm_value_set(type, room, first) && sm_value_set(type, room, last);
    const long double limit = type == SM_FLOAT16 ? 0x1p11 : type == SM_FLOAT32 ? 0x1p24 : 0x1p53;
    return first >= -limit && last <= limit;
}

static sm_status read_integers(const sm_parser *in, const sm_yaml *map, sm_recipe *recipe)
{
    sm_yaml *bound;
    long double low = 0, high = 0;
    SM_TRY(sm_require(in, map, "high", "100", &bound));
    SM_TRY(sm_read_whole(in, sm_yaml_find(map, "low"), INT64_MIN, INT64_MAX, &low));
    SM_TRY(sm_read_whole(in, bound, INT64_MIN, 0x1p64L, &high));
    if (low >= high)
        return sm_refuse(in, bound, "low (%.0Lf) must be less than high (%.0Lf), which is excluded",
                         low, high);
    if (!holds_range(recipe->type, low, high - 1))
        return sm_refuse(in, bound,
                         "%s cannot hold every integer from %.0Lf to %.0Lf; narrow the range or "
                         "choose another dtype",
                         sm_type_name(recipe->type), low, high - 1);
    recipe->first = (int64_t)low;
    recipe->choices = (uint64_t)(high - 1 - low) + 1;
    return SM_OK;
}

sm_status sm_read_generate(const sm_parser *in, sm_yaml *map, const sm_recipe **out)
{
    static const char *const distributions[] = {"normal", "uniform", "integers", NULL};
    if (!map) return SM_OK;
    sm_yaml *name;
    int distribution = 0;
    SM_TRY(sm_read_keys(in, map, "generate"));
    SM_TRY(sm_require(in, map, "distribution", "normal", &name));
    SM_TRY(sm_read_word(in, name, distributions, &distribution));
    SM_TRY(sm_read_keys(in, map, name->text));

    sm_recipe *recipe;
    long double seed = 0;
    SM_TRY(SM_NEW(in->arena, recipe, 1, in->err));
    SM_TRY(sm_read_whole(in, sm_yaml_find(map, "seed"), 0, UINT64_MAX, &seed));
    *recipe = (sm_recipe){
        .distribution = (sm_distribution)distribution, .seed = (uint64_t)seed, .std = 1, .high = 1};
    SM_TRY(read_type(in, map, recipe));
    SM_TRY(read_shape(in, map, recipe));
    *out = recipe;
    if (distribution == SM_NORMAL) return read_normal(in, map, recipe);
    if (distribution == SM_UNIFORM) return read_uniform(in, map, recipe);
    return read_integers(in, map, recipe);
}
