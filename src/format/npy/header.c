#include "format/npy/header.h"

#include "format/backend.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DESCR = 1, FORTRAN_ORDER = 2, SHAPE = 4, ALL_KEYS = 7 };

/* The functions below advance `*at` past what they accept. */
static bool accept(const char **at, const char *word)
{
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, word, strlen(word)) != 0) return false;
    *at += strlen(word);
    return true;
}

static bool accept_string(const char **at, sm_phrase *string)
{
    if (!accept(at, "'") && !accept(at, "\"")) return false;
    const char quote = (*at)[-1], *end = *at;
    while (*end && *end != quote) end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end) return false;
    *string = (sm_phrase){{0}};
    sm_phrase_append(string, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

/* Passes over the fields of a record. */
static bool accept_list(const char **at)
{
    if (!accept(at, "[")) return false;
    for (size_t depth = 1; depth > 0;) {
        sm_phrase ignored;
        if (accept_string(at, &ignored)) continue;
        if (!**at) return false;
        if (**at == '[') depth++;
        if (**at == ']') depth--;
        ++*at;
    }
    return true;
}

static bool accept_descr(const char **at, sm_dtype *dtype, sm_array_info *info)
{
    sm_phrase spelling;
    const bool plain = accept_string(at, &spelling);
    *dtype = plain ? sm_dtype_parse(spelling.text) : sm_dtype_of(SM_TYPE_NONE);
    sm_dtype_describe(dtype, plain ? spelling.text : NULL, info);
    if (plain && strcmp(spelling.text, "|O") == 0)
        info->stored_as = (sm_phrase){"pickled Python objects"};
    return plain || accept_list(at);
}

/* Counts all axes, even where there is no room for them. */
static bool accept_shape(const char **at, sm_array_info *info)
{
    if (!accept(at, "(")) return false;
    for (info->ndim = 0; !accept(at, ")"); info->ndim++) {
        if (!isdigit((unsigned char)**at)) return false;
        char *end;
        const uint64_t extent = strtoull(*at, &end, 10);
        if (info->ndim < SM_MAX_DIMS) info->shape[info->ndim] = extent;
        *at = end + (*end == 'L');
        if (!accept(at, ",") && **at != ')') return false;
    }
    return true;
}

/* Gives the entry's key, or 0. */
static int accept_entry(const char **at, sm_dtype *dtype, sm_array_info *info)
{
    sm_phrase key;
    if (!accept_string(at, &key) || !accept(at, ":")) return 0;
    if (strcmp(key.text, "descr") == 0) return accept_descr(at, dtype, info) ? DESCR : 0;
    if (strcmp(key.text, "shape") == 0) return accept_shape(at, info) ? SHAPE : 0;
    if (strcmp(key.text, "fortran_order") != 0) return 0;
    info->fortran = accept(at, "True");
    return info->fortran || accept(at, "False") ? FORTRAN_ORDER : 0;
}

static bool accept_header(const char **at, sm_dtype *dtype, sm_array_info *info)
{
    int keys = 0;
    if (!accept(at, "{")) return false;
    while (!accept(at, "}")) {
        const int key = accept_entry(at, dtype, info);
        if (!key || (!accept(at, ",") && **at != '}')) return false;
        keys |= key;
    }
    return keys == ALL_KEYS;
}

sm_status sm_npy_header_parse(const char *text, sm_dtype *dtype, sm_array_info *info, sm_error *err)
{
    if (!accept_header(&text, dtype, info))
        return sm_fail(err, SM_INVALID, "its .npy header is damaged");
    if (info->ndim > SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "it has %d axes, and the limit is %d", info->ndim,
                       SM_MAX_DIMS);
    sm_info_one_chunk(info);
    return sm_info_check_size(info, dtype->item_bytes, err);
}
