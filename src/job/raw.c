/* input.raw: how a file of bare values is laid out. */
#include "base/checked.h"
#include "format/dtype.h"
#include "job/read.h"

static sm_status read_type(const sm_parser *in, const sm_yaml *map, sm_raw *raw)
{
    sm_yaml *node;
    SM_TRY(sm_require(in, map, "dtype", "int16", &node));
    if (*node->text != '>') return sm_read_type(in, node, &raw->type);
    const sm_dtype dtype = sm_dtype_parse(node->text);
    raw->type = dtype.type;
    raw->swapped = dtype.swapped;
    if (sm_type_is_number(dtype.type) && !dtype.time_unit) return SM_OK;
    return sm_refuse_value(in, node, "a type of numbers; big-endian ones are spelled as \">i2\"");
}

static sm_status read_shape(const sm_parser *in, const sm_yaml *map, sm_raw *raw)
{
    sm_yaml *shape;
    size_t count;
    SM_TRY(sm_require(in, map, "shape", "[-1, 385]", &shape));
    sm_yaml *lengths = sm_yaml_values(shape, &count);
    if (count == 0) return sm_refuse_value(in, shape, "at least one length");
    SM_TRY(sm_check_axis_count(in, shape, count));
    raw->ndim = (int)count;

    uint64_t bytes = sm_type_bytes(raw->type);
    bool open = false;
    for (size_t a = 0; a < count; a++) {
        long double length = 0;
        SM_TRY(sm_read_whole(in, &lengths[a], -1, SM_MAX_EXTENT, &length));
        if (length == 0 || (length < 0 && open))
            return sm_refuse(in, &lengths[a],
                             "the lengths in shape must be positive, except that one may be -1");
        open |= length < 0;
        raw->shape[a] = length < 0 ? 0 : (uint64_t)length;
        bytes = sm_mul(bytes, sm_max(1, raw->shape[a]));
    }
    if (bytes <= SM_MAX_EXTENT) return SM_OK;
    return sm_refuse(in, shape, "an array of this shape is larger than the limit of %s",
                     sm_show_bytes(SM_MAX_EXTENT).text);
}

sm_status sm_read_raw(const sm_parser *in, sm_yaml *map, const sm_raw **out)
{
    static const char *const orders[] = {"C", "F", NULL};
    if (!map) return SM_OK;
    sm_raw *raw;
    long double offset = 0;
    int order = 0;
    SM_TRY(sm_read_keys(in, map, "raw"));
    SM_TRY(SM_NEW(in->arena, raw, 1, in->err));
    SM_TRY(read_type(in, map, raw));
    SM_TRY(read_shape(in, map, raw));
    SM_TRY(sm_read_whole(in, sm_yaml_find(map, "offset"), 0, SM_MAX_EXTENT, &offset));
    SM_TRY(sm_read_word(in, sm_yaml_find(map, "order"), orders, &order));
    raw->offset = (uint64_t)offset;
    raw->fortran = order == 1;
    *out = raw;
    return SM_OK;
}
