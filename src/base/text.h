/* Building and comparing text. */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

/* A growing run of bytes with a NUL after it. Starts zeroed. A failed allocation is remembered,
 * so a caller may append freely and check once. */
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} sm_text;

void sm_text_append(sm_text *text, const void *data, size_t bytes);
void sm_text_append_base64(sm_text *text, const void *data, size_t bytes);
void sm_text_print(sm_text *text, const char *format, ...) SM_PRINTF(2, 3);

/* Adds `bytes` bytes for the caller to fill, and gives where they begin, or NULL. */
void *sm_text_extend(sm_text *text, size_t bytes);

/* Fails if an append did. After success, `data` is not NULL. */
sm_status sm_text_check(sm_text *text, sm_error *err);
void sm_text_free(sm_text *text);

/* Continues the string in a buffer of `capacity` bytes. What does not fit is cut off. */
void sm_string_append(char *string, size_t capacity, const char *format, va_list args)
    SM_PRINTF(3, 0);

/* Short text for a message, returned by value. */
typedef struct {
    char text[256];
} sm_phrase;

void sm_phrase_append(sm_phrase *phrase, const char *format, ...) SM_PRINTF(2, 3);

sm_phrase sm_show_bytes(uint64_t bytes);                  /* 1.5 GiB */
sm_phrase sm_show_shape(int ndim, const uint64_t *shape); /* [64, 8192] */

/* For qsort and bsearch: of strings as strcmp orders them, and of uint64_t. */
int sm_compare_strings(const void *a, const void *b);
int sm_compare_words(const void *a, const void *b);

/* Orders like strcmp, but runs of digits by their value: t2 before t10. */
int sm_compare_natural(const char *a, const char *b);
void sm_sort_natural(const char **texts, size_t count);

/* Whether Unicode has the code point, and it is no surrogate. */
static inline bool sm_is_character(uint32_t point)
{
    return point <= 0x10FFFF && (point < 0xD800 || point >= 0xE000);
}

/* Appends a code point of up to 0x10FFFF as UTF-8, which for a surrogate is not valid. */
void sm_text_append_code_point(sm_text *text, uint32_t point);

/* The length of the valid UTF-8 sequence at `text`, or 0. */
int sm_utf8_length(const char *text);

/* Appends `string` as valid UTF-8, reading any stray bytes as Latin-1. */
void sm_text_append_utf8(sm_text *text, const char *string);

/* Whether both are NULL or both hold the same text. */
bool sm_same_text(const char *a, const char *b);

/* The part of a path or dataset name after its last slash. */
const char *sm_last_part(const char *name);

/* Orders two datasets by the names of their groups. */
int sm_compare_groups(const char *a, const char *b);

static inline bool sm_same_group(const char *a, const char *b)
{
    return sm_compare_groups(a, b) == 0;
}

/* Folds bytes into a running 64-bit hash, for noticing changes. Not cryptographic. */
uint64_t sm_hash(uint64_t hash, const void *data, size_t bytes);
uint64_t sm_hash_text(uint64_t hash, const char *text);
