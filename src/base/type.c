#include "base/type.h"

#include "base/checked.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "slabmill needs a little-endian CPU");
_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

static const struct {
    const char *name;
    char kind;
    uint64_t bytes;
} types[SM_TYPE_COUNT] = {
    [SM_TYPE_NONE] = {"unknown", '?', 1},
    [SM_BOOL] = {"bool", 'b', 1},
    [SM_INT8] = {"int8", 'i', 1},
    [SM_INT16] = {"int16", 'i', 2},
    [SM_INT32] = {"int32", 'i', 4},
    [SM_INT64] = {"int64", 'i', 8},
    [SM_UINT8] = {"uint8", 'u', 1},
    [SM_UINT16] = {"uint16", 'u', 2},
    [SM_UINT32] = {"uint32", 'u', 4},
    [SM_UINT64] = {"uint64", 'u', 8},
    [SM_FLOAT16] = {"float16", 'f', 2},
    [SM_FLOAT32] = {"float32", 'f', 4},
    [SM_FLOAT64] = {"float64", 'f', 8},
    [SM_COMPLEX64] = {"complex64", 'c', 8},
    [SM_COMPLEX128] = {"complex128", 'c', 16},
    [SM_CHAR] = {"char", 'S', 1},
    [SM_TEXT] = {"text", 'T', sizeof(const char *)},
};

uint64_t sm_type_bytes(sm_type type)
{
    return types[type].bytes;
}

const char *sm_type_name(sm_type type)
{
    return types[type].name;
}

char sm_type_kind(sm_type type)
{
    return types[type].kind;
}

sm_type sm_type_named(const char *name)
{
    for (sm_type type = SM_BOOL; type <= SM_COMPLEX128; type++)
        if (strcmp(types[type].name, name) == 0) return type;
    return SM_TYPE_NONE;
}

sm_type sm_type_of(char kind, uint64_t bytes)
{
    for (sm_type type = SM_BOOL; type <= SM_CHAR; type++)
        if (types[type].kind == kind && types[type].bytes == bytes) return type;
    return SM_TYPE_NONE;
}

bool sm_type_is_integer(sm_type type)
{
    return type >= SM_INT8 && type <= SM_UINT64;
}

bool sm_type_is_float(sm_type type)
{
    return types[type].kind == 'f';
}

bool sm_type_is_complex(sm_type type)
{
    return types[type].kind == 'c';
}

bool sm_type_is_real(sm_type type)
{
    return type >= SM_BOOL && type <= SM_FLOAT64;
}

bool sm_type_is_number(sm_type type)
{
    return type >= SM_BOOL && type <= SM_COMPLEX128;
}

/* The size of the float that NumPy takes to hold this type's real values. */
static uint64_t float_bytes(sm_type type)
{
    if (sm_type_is_integer(type)) return sm_min(8, 2 * types[type].bytes);
    return types[type].kind == 'c' ? types[type].bytes / 2 : types[type].bytes;
}

sm_type sm_type_promote(sm_type a, sm_type b)
{
    const sm_type low = a < b ? a : b, high = a < b ? b : a;
    if (low <= SM_BOOL || high >= SM_CHAR || types[low].kind == types[high].kind) return high;
    const uint64_t real_bytes = sm_max(float_bytes(low), float_bytes(high));
    if (types[high].kind == 'c') return sm_type_of('c', 2 * real_bytes);
    if (types[high].kind == 'f') return sm_type_of('f', real_bytes);
    if (high == SM_UINT64) return SM_FLOAT64;
    return sm_type_of('i', sm_max(types[low].bytes, 2 * types[high].bytes));
}

double sm_half_to_double(uint16_t half)
{
    const uint64_t exponent = half >> 10 & 31u, fraction = half & 1023u;
    if (exponent == 0) return (half & 0x8000 ? -0x1p-24 : 0x1p-24) * (double)fraction;
    const uint64_t biased = exponent == 31 ? 2047 : exponent + 1008;
    const uint64_t bits = (uint64_t)(half >> 15) << 63 | biased << 52 | fraction << 42;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint16_t sm_half_from_double(double value)
{
    const unsigned sign = signbit(value) ? 0x8000 : 0;
    const double size = fabs(value);
    if (isnan(value)) return (uint16_t)(sign | 0x7E00);
    if (size >= 65520) return (uint16_t)(sign | 0x7C00);
    /* A fraction that rounds up to 2048 carries into the exponent, as it should. */
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    const unsigned fraction = (unsigned)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + fraction));
}

typedef union {
    uint64_t bits;
    float single;
    double wide;
} any_value;

long double sm_value_get(sm_type type, const void *value)
{
    any_value any = {0};
    memcpy(&any, value, sm_min(types[type].bytes, sizeof any));
    switch (type) {
    case SM_BOOL: return any.bits != 0;
    case SM_INT8: return (int8_t)any.bits;
    case SM_INT16: return (int16_t)any.bits;
    case SM_INT32: return (int32_t)any.bits;
    case SM_INT64: return (int64_t)any.bits;
    case SM_FLOAT16: return sm_half_to_double((uint16_t)any.bits);
    case SM_FLOAT32:
    case SM_COMPLEX64: return any.single;
    case SM_FLOAT64:
    case SM_COMPLEX128: return any.wide;
    default: return any.bits;
    }
}

static bool to_integer(sm_type type, long double number, uint64_t *bits)
{
    const int width = type == SM_BOOL ? 1 : 8 * (int)types[type].bytes;
    const long double least = types[type].kind == 'i' ? -ldexpl(1, width - 1) : 0;
    const long double rounded = rintl(number);
    if (!(rounded >= least && rounded < least + ldexpl(1, width))) return false;
    *bits = rounded < 0 ? (uint64_t)(int64_t)rounded : (uint64_t)rounded;
    return true;
}

bool sm_value_set(sm_type type, void *value, long double number)
{
    any_value any[2] = {{0}, {0}};
    if (type == SM_FLOAT16)
        any->bits = sm_half_from_double((double)number);
    else if (type == SM_FLOAT32 || type == SM_COMPLEX64)
        any->single = (float)number;
    else if (type == SM_FLOAT64 || type == SM_COMPLEX128)
        any->wide = (double)number;
    else if (!to_integer(type, number, &any->bits))
        return false;
    if (isfinite(number) && !isfinite(sm_value_get(type, any))) return false;
    memcpy(value, any, types[type].bytes);
    return true;
}
