#include "format/tiff/stack.h"

#include "base/checked.h"
#include "format/zarr/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define fail_damaged(whose, err) sm_fail(err, SM_INVALID, "its " whose " description is damaged")

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static sm_status take_shape(const json_t *document, sm_tiff_stack *stack, sm_error *err)
{
    const json_t *shape = json_object_get(document, "shape");
    if (!json_is_array(shape) || json_array_size(shape) > SM_MAX_DIMS)
        return fail_damaged("tifffile", err);
    stack->flavour = SM_TIFF_SHAPED;
    stack->truncated = json_is_true(json_object_get(document, "truncated"));
    stack->ndim = (int)json_array_size(shape);
    for (int a = 0; a < stack->ndim; a++) {
        const json_int_t length = json_integer_value(json_array_get(shape, (size_t)a));
        if (length < 1) return sm_fail(err, SM_INVALID, "it holds an empty array, or is damaged");
        stack->shape[a] = (uint64_t)length;
    }
    return SM_OK;
}

/* JSON, or in old files "shape=(2, 3)". */
static sm_status parse_shaped(const char *text, sm_arena *arena, sm_tiff_stack *stack,
                              sm_error *err)
{
    if (*text != '{') {
        const char *lengths = text + strspn(text, "shape=(");
        SM_TRY(sm_arena_print(arena, &text, err, "{\"shape\": [%.*s]}", (int)strcspn(lengths, ")"),
                              lengths));
    }
    json_t *document;
    if (sm_json_parse(text, strlen(text), &document, err) != SM_OK)
        return fail_damaged("tifffile", err);
    const sm_status rc = take_shape(document, stack, err);
    json_decref(document);
    return rc;
}

/* The value in the last line "key=value" after the first, or NULL. */
static const char *imagej_value(const char *text, const char *key)
{
    const char *value = NULL;
    for (text = strchr(text, '\n'); text; text = strchr(text, '\n')) {
        text += strspn(text, "\n \t");
        if (!begins(text, key)) continue;
        const char *sign = text + strlen(key) + strspn(text + strlen(key), " \t");
        if (*sign == '=') value = sign + 1 + strspn(sign + 1, " \t");
    }
    return value;
}

/* 0 if it makes no sense. */
static uint64_t imagej_count(const char *text, const char *key)
{
    const char *value = imagej_value(text, key);
    const long long count = value ? strtoll(value, NULL, 10) : 1;
    return count > 0 ? (uint64_t)count : 0;
}

static sm_status parse_imagej(const char *text, const sm_tiff_form *first, sm_tiff_stack *stack,
                              sm_error *err)
{
    static const char *const orders[] = {"czt", "ctz", "zct", "ztc", "tcz", "tzc"};
    const uint64_t frames = imagej_count(text, "frames"), slices = imagej_count(text, "slices"),
                   images = imagej_count(text, "images");
    uint64_t channels = imagej_count(text, "channels");
    if (!frames || !slices || !channels || !images) return fail_damaged("ImageJ", err);
    /* Some writers count the colours of a page as channels. */
    if (channels == first->planes || (channels == first->samples && images == frames * slices))
        channels = 1;

    const char *given = imagej_value(text, "order"), *order = orders[0];
    for (size_t i = 0; given && i < SM_COUNT(orders); i++)
        if (strncasecmp(given, orders[i], 3) == 0) order = orders[i];
    stack->ndim = 3;
    for (int a = 0; a < 3; a++)
        stack->shape[2 - a] = order[a] == 'c' ? channels : order[a] == 'z' ? slices : frames;
    if (sm_product(3, stack->shape) > 1) stack->flavour = SM_TIFF_IMAGEJ;
    return SM_OK;
}

static bool is_ome(const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
    return length >= 4 && begins(text + length - 4, "OME>");
}

bool sm_tiff_is_shaped(const char *text)
{
    return begins(text, "shape=(") ||
           (*text == '{' && strstr(text, "\"shape\":") && !strstr(text, "\"mibi."));
}

sm_status sm_tiff_stack_parse(const char *const descriptions[2], const sm_tiff_form *first,
                              const char *file_name, sm_arena *arena, sm_tiff_stack *stack,
                              sm_error *err)
{
    *stack = (sm_tiff_stack){0};
    for (int i = 0; i < 2; i++)
        if (sm_tiff_is_shaped(descriptions[i]))
            return parse_shaped(descriptions[i], arena, stack, err);
    if (is_ome(descriptions[0]))
        SM_TRY(sm_tiff_ome_parse(descriptions[0], file_name, arena, stack, err));
    for (int i = 0; i < 2 && stack->flavour == SM_TIFF_PLAIN && !stack->warning; i++)
        if (begins(descriptions[i], "ImageJ=") || begins(descriptions[i], "SCIFIO="))
            return parse_imagej(descriptions[i], first, stack, err);
    return SM_OK;
}
