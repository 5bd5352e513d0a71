#include "catalog/fill.h"

#include "format/backend.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPARED_AT_ONCE = 64 * 1024 };

/* Room for the lists of two pieces, which only selections with lists need. */
static bool make_room(const sm_view *view, int64_t *rooms[2])
{
    const uint64_t entries = sm_view_room(view);
    rooms[0] = entries ? calloc(2 * entries, sizeof **rooms) : NULL;
    rooms[1] = rooms[0] ? rooms[0] + entries : NULL;
    return rooms[0] || !entries;
}

sm_status sm_view_fill(sm_reader *reader, const sm_view *view, const sm_slab *to, sm_error *err)
{
    int64_t *rooms[2];
    if (!make_room(view, rooms)) return sm_fail_memory(err);
    sm_piece pieces[2];
    sm_piece_cursor cursor = {0};
    sm_status rc = SM_OK;
    bool more = sm_view_next_piece(view, &to->box, &cursor, rooms[0], &pieces[0]);
    for (int now = 0; more && rc == SM_OK; now = !now) {
        more = sm_view_next_piece(view, &to->box, &cursor, rooms[!now], &pieces[!now]);
        if (more) sm_reader_hint(reader, &pieces[!now].origin, pieces[!now].picks);
        const sm_slab part = sm_piece_slab(&pieces[now], to);
        rc = sm_reader_read(reader, &pieces[now].origin, pieces[now].picks, &part, err);
    }
    free(rooms[0]);
    return rc;
}

void sm_view_hint(sm_reader *reader, const sm_view *view, const sm_box *box)
{
    int64_t *rooms[2];
    sm_piece piece;
    if (make_room(view, rooms) &&
        sm_view_next_piece(view, box, &(sm_piece_cursor){0}, rooms[0], &piece))
        sm_reader_hint(reader, &piece.origin, piece.picks);
    free(rooms[0]);
}

void sm_view_as_text(sm_view *view)
{
    view->type = SM_TEXT;
    view->ndim--;
}

/* Reads a whole character array, and gives its strings. */
static sm_status spell(sm_reader *reader, const sm_origin *origin, uint64_t limit_bytes,
                       sm_arena *arena, const char ***texts, sm_error *err)
{
    const sm_array_info *info = &origin->info;
    const uint64_t count = sm_product(info->ndim - 1, info->shape),
                   width = info->shape[info->ndim - 1];
    if (sm_mul(count, 2 * width + sizeof **texts) > limit_bytes)
        return sm_in_array(sm_fail_text_limit(limit_bytes, err), origin->path, origin->name, err);
    char *letters;
    SM_TRY(SM_NEW(arena, letters, count * width, err));
    SM_TRY(SM_NEW(arena, *texts, count, err));
    const sm_box box = sm_box_whole(info->ndim, info->shape);
    const sm_slab all = sm_slab_in(letters, SM_CHAR, &box, box.count);
    if (width > 0) SM_TRY(sm_reader_read_box(reader, origin, &all, err));
    for (uint64_t i = 0; i < count; i++)
        SM_TRY(sm_copy_as_utf8(letters + i * width, width, arena, &(*texts)[i], err));
    return SM_OK;
}

static sm_status read_texts(sm_reader *reader, sm_origin *origin, uint64_t limit_bytes,
                            sm_arena *arena, const char ***texts, sm_error *err)
{
    if (origin->info.type == SM_CHAR) {
        SM_TRY(spell(reader, origin, limit_bytes, arena, texts, err));
        origin->info.ndim--;
        return SM_OK;
    }
    sm_open_array *open;
    SM_TRY(sm_handles_array(&reader->handles, origin->path, origin->name, &open, err));
    return open->array->source->ops->read_text(open->array, limit_bytes, arena, texts, err);
}

static sm_status fill_texts(sm_reader *reader, sm_piece *piece, const sm_slab *to, sm_arena *arena,
                            uint64_t limit_bytes, sm_error *err)
{
    const char **stored = NULL;
    if (!piece->origin.memory)
        SM_TRY(read_texts(reader, &piece->origin, limit_bytes, arena, &stored, err));
    sm_origin origin = sm_origin_flat(SM_TEXT, piece->origin.info.ndim, piece->origin.info.shape);
    origin.memory = stored ? (const void *)stored : piece->origin.memory;
    const sm_slab part = sm_piece_slab(piece, to);
    return sm_reader_read(reader, &origin, piece->picks, &part, err);
}

sm_status sm_view_texts(sm_reader *reader, const sm_view *view, sm_arena *arena,
                        const char ***texts, sm_error *err)
{
    const sm_box box = sm_view_box(view);
    const uint64_t limit = arena->bytes + view->series->text_limit_bytes;
    int64_t *rooms[2];
    SM_TRY(SM_NEW(arena, *texts, sm_box_volume(&box), err));
    if (!make_room(view, rooms)) return sm_fail_memory(err);

    const sm_slab all = sm_slab_in(*texts, SM_TEXT, &box, box.count);
    sm_piece piece;
    sm_piece_cursor cursor = {0};
    sm_status rc = SM_OK;
    while (rc == SM_OK && sm_view_next_piece(view, &box, &cursor, rooms[0], &piece))
        rc = fill_texts(reader, &piece, &all, arena, sm_less(limit, arena->bytes), err);
    free(rooms[0]);
    return rc;
}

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

static void compare_values(const sm_view *const views[2], const sm_slab slabs[2], uint64_t first,
                           sm_difference *difference)
{
    const uint64_t count = sm_box_volume(&slabs->box), item_bytes = sm_type_bytes(slabs[0].type);
    if (slabs[0].type == slabs[1].type &&
        memcmp(slabs[0].data, slabs[1].data, count * item_bytes) == 0)
        return;
    const long double allowed = tolerance(views, &slabs[1]);
    for (uint64_t i = 0; i < count && !difference->found; i++) {
        long double x[2];
        char shown[2][48];
        for (int v = 0; v < 2; v++)
            x[v] = sm_value_get(slabs[v].type, slabs[v].data + i * sm_type_bytes(slabs[v].type));
        if (x[0] == x[1] || fabsl(x[0] - x[1]) <= allowed || (isnan(x[0]) && isnan(x[1]))) continue;
        for (int v = 0; v < 2; v++)
            snprintf(shown[v], sizeof *shown, "%.*Lg", allowed > 0 ? 15 : 20, x[v]);
        note_difference(difference, shown[0], shown[1], first + i);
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

sm_status sm_view_of_one(const sm_series *series, const char *const *path,
                         const sm_variant **variant, sm_series *one, sm_view *view, sm_error *err)
{
    sm_pick picks[SM_MAX_DIMS];
    SM_TRY(sm_series_picks(series, *variant, "input.select", picks, err));
    *one = *series;
    one->variants = variant;
    *view = (sm_view){.files = {path, 1},
                      .series = one,
                      .series_count = 1,
                      .type = sm_unpacked_type(&(*variant)->unpacking, (*variant)->type),
                      .unpacked = true,
                      .ndim = series->outline.ndim,
                      .file_axis = -1};
    for (int a = 0; a < view->ndim; a++)
        view->axes[a] = (sm_view_axis){a, sm_pick_range(0, picks[a].count)};
    return SM_OK;
}
