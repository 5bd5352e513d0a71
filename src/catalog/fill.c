#include "catalog/fill.h"

#include "format/backend.h"

#include <stdlib.h>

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
        sm_view_hint_files(view, &pieces[now]);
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
    sm_piece_cursor cursor = {0};
    bool more = make_room(view, rooms);
    while (more && sm_view_next_piece(view, box, &cursor, rooms[0], &piece)) {
        more = piece.origin.path && sm_is_address(piece.origin.path);
        if (more) sm_view_hint_files(view, &piece);
        sm_reader_hint(reader, &piece.origin, piece.picks);
        more = more && sm_storage_wants_hints();
    }
    free(rooms[0]);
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
