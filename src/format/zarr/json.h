/* JSON as Zarr's writers produce it, which is more than jansson accepts. Every call is local.
 *
 * Bare NaN and Infinity, numbers beyond int64 or double, NULs and lone surrogates are held in
 * marked strings, and are written back as they were. So values are read with the functions here. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/type.h"

#include <jansson.h>

/* The caller owns `*out`, which is NULL after a failure. Files may have up to 64 MiB. */
sm_status sm_json_load(const char *path, json_t **out, sm_error *err);
sm_status sm_json_parse(const char *text, size_t bytes, json_t **out, sm_error *err);

/* Loads an object with null for the value of `member`, which is never held and may have any size.
 */
sm_status sm_json_load_without(const char *path, const char *member, json_t **out, sm_error *err);

/* The same, but where the value is an object it reads no further, and gives an empty one for it. */
sm_status sm_json_load_until(const char *path, const char *member, json_t **out, sm_error *err);

sm_status sm_json_save(const char *path, const json_t *json, sm_error *err);

/* Appends the value to `text`, on one line. */
void sm_json_print(sm_text *text, const json_t *json);

/* New values, or NULL without memory. A number is spelled as Zarr spells fill values: NaN and the
 * infinities as strings, complex numbers as pairs. Bytes that are not UTF-8 count as Latin-1. */
json_t *sm_json_number(sm_type type, const void *value);
json_t *sm_json_text(const char *text);

/* Reads a number, and gives the first of SM_INT64, SM_UINT64 and SM_FLOAT64 that suits its
 * spelling. For anything else, NULL too, it gives SM_TYPE_NONE. */
sm_type sm_json_get_number(const json_t *json, long double *number);

/* Whether the value is a whole number that is not negative. */
bool sm_json_get_count(const json_t *json, uint64_t *count);

/* The string, marks and all, or NULL if the value is not one. */
const char *sm_json_get_string(const json_t *json);

/* Copies a string or key as plain UTF-8, without NULs and with U+FFFD for a lone surrogate. */
sm_status sm_json_copy_string(const char *string, sm_arena *arena, const char **copy,
                              sm_error *err);
