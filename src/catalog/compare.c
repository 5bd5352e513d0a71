/* Whether two views hold the same values, as the coordinates of two files should. */
#include "catalog/fill.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPARED_AT_ONCE = 64 * 1024 };

static void note_difference(sm_difference *difference, const char *found, const char *wanted,
                            uint64_t at)
{
    difference->found = true;
    snprintf(difference->what.text, sizeof difference->what.text,
             "%.80s at position %llu, not %.80s", found, (unsigned long long)at, wanted);
}

static sm_status compare_texts(sm_reader *reader, const sm_view *const views[2], uint64_t count,
                               sm_difference *difference, sm_error *err)
{
    sm_arena arena = {0};
    const char **texts[2];
    sm_status rc = sm_view_texts(reader, views[0], &arena, &texts[0], err);
    if (rc == SM_OK) rc = sm_view_texts(reader, views[1], &arena, &texts[1], err);
    for (uint64_t i = 0; rc == SM_OK && i < count && !difference->found; i++)
        if (!sm_same_text(texts[0][i], texts[1][i]))
            note_difference(difference, texts[0][i], texts[1][i], i);
    sm_arena_free(&arena);
    return rc;
}

/* How far floats may differ: by the rounding of the narrower type, or of a few operations in
 * float64, but by no noticeable part of the step between them. */
static long double tolerance(const sm_view *const views[2], const sm_slab *wanted)
{
    double ulp = 0, low = INFINITY, high = -INFINITY;
    for (int v = 0; v < 2; v++) {
        const sm_type type = views[v]->type;
        ulp = fmax(ulp, type == SM_FLOAT16   ? 0x1p-10
                        : type == SM_FLOAT32 ? 0x1p-23
                        : type == SM_FLOAT64 ? 0x1p-52
                                             : 0);
    }
    const uint64_t count = sm_box_volume(&wanted->box);
    for (uint64_t i = 0; ulp > 0 && i < count; i++) {
        const double x =
            (double)sm_value_get(wanted->type, wanted->data + i * sm_type_bytes(wanted->type));
        if (isfinite(x)) low = fmin(low, x), high = fmax(high, x);
    }
    if (low > high) return 0;
    const double size = fmax(-low, high), step = (high - low) / (double)count;
    return fmax(ulp * size, fmin(1e-12 * size, step > 0 ? 1e-3 * step : 1e-14 * size));
}

typedef struct {
    long double real, imaginary;
} number;

static number number_at(const sm_slab *slab, uint64_t i)
{
    const uint64_t bytes = sm_type_bytes(slab->type);
    const unsigned char *value = slab->data + i * bytes;
    number x = {.real = sm_value_get(slab->type, value)};
    if (sm_type_is_complex(slab->type))
        x.imaginary = sm_value_get(sm_type_of('f', bytes / 2), value + bytes / 2);
    return x;
}

static bool is_within(long double x, long double y, long double allowed)
{
    return x == y || fabsl(x - y) <= allowed || (isnan(x) && isnan(y));
}

static sm_phrase show_number(number x, int digits)
{
    sm_phrase phrase;
    if (x.imaginary == 0)
        snprintf(phrase.text, sizeof phrase.text, "%.*Lg", digits, x.real);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*Lg%+.*Lgj", digits, x.real, digits,
                 x.imaginary);
    return phrase;
}

static void compare_values(const sm_view *const views[2], const sm_slab slabs[2], uint64_t first,
                           sm_difference *difference)
{
    const uint64_t count = sm_box_volume(&slabs->box), item_bytes = sm_type_bytes(slabs[0].type);
    if (slabs[0].type == slabs[1].type &&
        memcmp(slabs[0].data, slabs[1].data, count * item_bytes) == 0)
        return;
    const long double allowed = tolerance(views, &slabs[1]);
    const int digits = allowed > 0 ? 15 : 20;
    for (uint64_t i = 0; i < count && !difference->found; i++) {
        const number x = number_at(&slabs[0], i), y = number_at(&slabs[1], i);
        if (!is_within(x.real, y.real, allowed) || !is_within(x.imaginary, y.imaginary, allowed))
            note_difference(difference, show_number(x, digits).text, show_number(y, digits).text,
                            first + i);
    }
}

sm_status sm_view_compare(sm_reader *reader, const sm_view *view, const sm_view *wanted,
                          sm_difference *difference, sm_error *err)
{
    const sm_view *const views[] = {view, wanted};
    const sm_box box = sm_view_box(wanted);
    *difference =
        (sm_difference){.found = (view->type == SM_TEXT) != (wanted->type == SM_TEXT),
                        .what = {"text in place of numbers, or numbers in place of text"}};
    if (difference->found || sm_box_volume(&box) == 0) return SM_OK;
    if (view->type == SM_TEXT)
        return compare_texts(reader, views, sm_box_volume(&box), difference, err);

    sm_box part = box;
    sm_shape_shrink(box.ndim, part.count, sm_axes_all(box.ndim), COMPARED_AT_ONCE);
    const uint64_t half = sm_box_volume(&part) * SM_MAX_ITEM_BYTES;
    unsigned char *values = malloc(2 * half);
    sm_status rc = values ? SM_OK : sm_fail_memory(err);
    for (uint64_t p = 0, first = 0;
         rc == SM_OK && first < sm_box_volume(&box) && !difference->found; p++) {
        const sm_box piece = sm_grid_piece(&box, part.count, p);
        const sm_slab slabs[] = {sm_slab_in(values, view->type, &piece, piece.count),
                                 sm_slab_in(values + half, wanted->type, &piece, piece.count)};
        for (int v = 0; v < 2 && rc == SM_OK; v++)
            rc = sm_view_fill(reader, views[v], &slabs[v], err);
        if (rc == SM_OK) compare_values(views, slabs, first, difference);
        first += sm_box_volume(&piece);
    }
    free(values);
    return rc;
}
