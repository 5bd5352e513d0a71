#include "format/dtype.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sm_dtype sm_dtype_of(sm_type type)
{
    return (sm_dtype){.type = type, .item_bytes = sm_type_bytes(type)};
}

sm_dtype sm_dtype_time(bool since_epoch, const char *unit)
{
    static const char *const units[][2] = {
        {"D", "days"},          {"h", "hours"},         {"m", "minutes"},
        {"s", "seconds"},       {"ms", "milliseconds"}, {"us", "microseconds"},
        {"μs", "microseconds"}, {"ns", "nanoseconds"},
    };
    for (size_t i = 0; i < SM_COUNT(units); i++) {
        if (!sm_same_text(unit, units[i][0])) continue;
        return (sm_dtype){.type = SM_INT64,
                          .item_bytes = 8,
                          .time_unit = units[i][1],
                          .since_epoch = since_epoch};
    }
    return sm_dtype_of(SM_TYPE_NONE);
}

/* A type string without its byte order. */
static sm_dtype parse_unordered(const char *text)
{
    if (!text[0] || !isdigit((unsigned char)text[1])) return sm_dtype_of(SM_TYPE_NONE);
    char *rest, unit[4];
    const char kind = text[0];
    const uint64_t size = strtoull(text + 1, &rest, 10);
    int used = 0;
    if ((kind == 'M' || kind == 'm') && size == 8 && sscanf(rest, "[%3[^]]]%n", unit, &used) == 1)
        return used && !rest[used] ? sm_dtype_time(kind == 'M', unit) : sm_dtype_of(SM_TYPE_NONE);
    if (*rest || size == 0 || size > INT32_MAX) return sm_dtype_of(SM_TYPE_NONE);
    if (kind == 'U')
        return (sm_dtype){.type = SM_TEXT, .item_bytes = 4 * size, .text_form = SM_TEXT_UTF32};
    if (kind == 'S' && size > 1) return (sm_dtype){.type = SM_TEXT, .item_bytes = size};
    return sm_dtype_of(sm_type_of(kind, size));
}

sm_dtype sm_dtype_parse(const char *text)
{
    const bool ordered = text[0] && strchr("<>|=", text[0]);
    sm_dtype dtype = parse_unordered(text + ordered);
    const bool bytes = dtype.type == SM_TEXT && dtype.text_form == SM_TEXT_BYTES;
    dtype.swapped = text[0] == '>' && dtype.item_bytes > 1 && !bytes;
    return dtype;
}

void sm_dtype_describe(const sm_dtype *dtype, const char *spelling, sm_array_info *info)
{
    const bool text = dtype->type == SM_TEXT;
    info->type = dtype->type;
    info->swapped = dtype->swapped && !text;
    info->text_bytes = text && dtype->text_form == SM_TEXT_BYTES ? dtype->item_bytes : 0;
    info->stored_as = (sm_phrase){{0}};
    if (dtype->type == SM_TYPE_NONE && !spelling)
        sm_phrase_append(&info->stored_as, "records");
    else if (dtype->type == SM_TYPE_NONE)
        sm_phrase_append(&info->stored_as, "values of type %.60s", spelling);
    else
        sm_phrase_append(&info->stored_as, "%s", text ? "strings" : sm_type_name(dtype->type));
}

sm_status sm_dtype_put_attrs(const sm_dtype *dtype, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    if (!dtype->time_unit) return SM_OK;
    const int64_t not_a_time = INT64_MIN;
    sm_phrase units = {{0}};
    sm_phrase_append(&units, "%s%s", dtype->time_unit,
                     dtype->since_epoch ? " since 1970-01-01" : "");
    SM_TRY(sm_attrs_put_text(attrs, arena, "units", units.text, err));
    if (dtype->since_epoch)
        SM_TRY(sm_attrs_put_text(attrs, arena, "calendar", "proleptic_gregorian", err));
    return sm_attrs_put_value(attrs, arena, "_FillValue", SM_INT64, &not_a_time, err);
}
