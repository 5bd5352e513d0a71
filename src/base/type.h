/* Element types. Values in memory are little-endian, as is every supported CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SM_TYPE_NONE, /* unset, or a stored type that cannot be read */
    SM_BOOL,
    SM_INT8,
    SM_INT16,
    SM_INT32,
    SM_INT64,
    SM_UINT8,
    SM_UINT16,
    SM_UINT32,
    SM_UINT64,
    SM_FLOAT16,
    SM_FLOAT32,
    SM_FLOAT64,
    SM_COMPLEX64,
    SM_COMPLEX128,
    SM_CHAR, /* one byte of a character array; in labels only */
    SM_TEXT, /* a `const char *` to UTF-8; in labels only */
    SM_TYPE_COUNT
} sm_type;

enum { SM_MAX_ITEM_BYTES = 16 };

uint64_t sm_type_bytes(sm_type type);

/* NumPy's name: "float32". */
const char *sm_type_name(sm_type type);

/* NumPy's kind: one of "biufcS", or 'T' for text. */
char sm_type_kind(sm_type type);

/* The type of a complex number's two parts, or else the type itself. */
static inline sm_type sm_type_part(sm_type type)
{
    return type == SM_COMPLEX64 ? SM_FLOAT32 : type == SM_COMPLEX128 ? SM_FLOAT64 : type;
}

/* Both give SM_TYPE_NONE where there is no such type. */
sm_type sm_type_named(const char *name);
sm_type sm_type_of(char kind, uint64_t bytes);

bool sm_type_is_integer(sm_type type);
bool sm_type_is_float(sm_type type);
bool sm_type_is_complex(sm_type type);
bool sm_type_is_real(sm_type type);   /* bool to float64 */
bool sm_type_is_number(sm_type type); /* bool to complex128 */

/* As numpy.result_type. SM_TYPE_NONE promotes to the other type. */
sm_type sm_type_promote(sm_type a, sm_type b);

/* Widening is exact and keeps a NaN's bits. Narrowing rounds once, to nearest even. */
double sm_half_to_double(uint16_t half);
uint16_t sm_half_from_double(double value);

/* One real value of any alignment. A long double holds every one of them exactly. */
long double sm_value_get(sm_type type, const void *value);

/* Stores a real value, rounding to nearest even. Gives false, and stores nothing, if it is out
 * of the type's range. */
bool sm_value_set(sm_type type, void *value, long double number);
