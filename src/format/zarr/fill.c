/* The spellings of fill values. */
#include "format/zarr/metadata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* "0x7fc00001": the bits of a float. */
static bool parse_bits(const char *text, sm_type type, void *value)
{
    const size_t digits = 2 * sm_type_bytes(type);
    if (strncmp(text, "0x", 2) != 0 || strspn(text + 2, "0123456789abcdefABCDEF") != digits ||
        text[2 + digits])
        return false;
    const uint64_t bits = strtoull(text, NULL, 16);
    memcpy(value, &bits, sm_type_bytes(type));
    return true;
}

/* Strings are for NaN and the infinities, but some writers quote other numbers too. */
static bool parse_number(const json_t *json, long double *number)
{
    const char *text = sm_json_get_string(json);
    if (json_is_boolean(json)) {
        *number = json_is_true(json);
        return true;
    }
    if (!text) return sm_json_get_number(json, number) != SM_TYPE_NONE;
    json_t *unquoted;
    sm_error ignored;
    const bool parsed = sm_json_parse(text, strlen(text), &unquoted, &ignored) == SM_OK &&
                        sm_json_get_number(unquoted, number) != SM_TYPE_NONE;
    json_decref(unquoted);
    return parsed;
}

bool sm_zarr_parse_value(const json_t *json, sm_type type, void *value)
{
    if (sm_type_is_complex(type) && json_array_size(json) == 2) {
        const sm_type part = sm_type_part(type);
        return sm_zarr_parse_value(json_array_get(json, 0), part, value) &&
               sm_zarr_parse_value(json_array_get(json, 1), part,
                                   (char *)value + sm_type_bytes(part));
    }
    const char *text = sm_json_get_string(json);
    if (text && sm_type_is_float(type) && parse_bits(text, type, value)) return true;
    long double number;
    if (!parse_number(json, &number)) return false;
    if (type < SM_FLOAT16) return number == floorl(number) && sm_value_set(type, value, number);
    return sm_value_set(type, value, number) ||
           sm_value_set(type, value, copysignl(INFINITY, number));
}

int64_t sm_zarr_parse_base64(const char *text, void *bytes, uint64_t room)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint64_t used = 0;
    unsigned pending = 0, pending_bits = 0;
    for (; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit) return -1;
        pending = pending << 6 | (unsigned)(digit - digits);
        pending_bits += 6;
        if (pending_bits < 8) continue;
        if (used == room) return -1;
        pending_bits -= 8;
        ((unsigned char *)bytes)[used++] = (unsigned char)(pending >> pending_bits);
    }
    return text[strspn(text, "=")] ? -1 : (int64_t)used;
}
