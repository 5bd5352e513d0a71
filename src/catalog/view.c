#include "catalog/view.h"

#include "base/checked.h"

#include <string.h>

sm_box sm_view_box(const sm_view *view)
{
    sm_box box = {.ndim = view->ndim};
    for (int a = 0; a < view->ndim; a++) box.count[a] = view->axes[a].pick.count;
    return box;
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

void sm_view_as_text(sm_view *view)
{
    view->type = SM_TEXT;
    view->ndim--;
}

sm_view_traits sm_view_survey(const sm_view *view)
{
    sm_view_traits traits = {.plain = true, .agree = true, .alike = true, .same_scale = true};
    bool unwritten_integers = false;
    const sm_variant *first = view->series->variants[0];
    for (const sm_series *series = view->series; series < view->series + view->series_count;
         series++) {
        for (uint64_t f = 0; f < view->files.count; f++) {
            const sm_variant *v = series->variants[f];
            if (f > 0 && v == series->variants[f - 1]) continue;
            traits.stored = sm_type_promote(traits.stored, v->type);
            traits.unpacked =
                sm_type_promote(traits.unpacked, sm_unpacked_type(&v->unpacking, v->type));
            const sm_unpacking *u = &v->unpacking, *w = &first->unpacking;
            traits.plain &= sm_unpacking_is_plain(u);
            traits.agree &= v->type == first->type && sm_unpacking_equal(u, w);
            traits.alike &= u->default_fill == w->default_fill && u->not_a_time == w->not_a_time &&
                            u->ranged == w->ranged && u->low == w->low && u->high == w->high;
            traits.same_scale &=
                u->scale == w->scale && u->offset == w->offset && u->as == w->as && !u->time.factor;
            traits.default_fill = (sm_default_fill)sm_max(traits.default_fill, u->default_fill);
            traits.not_a_time |= u->not_a_time;
            traits.ranged |= u->ranged;
            unwritten_integers |=
                u->default_fill == SM_FILL_UNWRITTEN && sm_type_is_integer(v->type);
            traits.masked |= u->missing_count > 0 || u->default_fill == SM_FILL_UNWRITTEN;
            traits.compressed |= v->compressed;
            traits.chunk_bytes = sm_max(traits.chunk_bytes, sm_variant_chunk_bytes(v));
            traits.work_bytes = sm_max(traits.work_bytes, v->work_bytes);
        }
    }
    /* Of the marks that no attribute declares, only the floats' is the same in another type. */
    traits.alike &= traits.agree;
    traits.agree |=
        traits.plain && !unwritten_integers && (!traits.not_a_time || traits.stored == SM_INT64);
    return traits;
}

uint64_t sm_view_room(const sm_view *view)
{
    uint64_t entries = 0;
    for (int a = 0; a < view->ndim; a++)
        entries += view->axes[a].pick.list ? view->axes[a].pick.count : 0;
    return entries;
}

static uint64_t file_at(const sm_view *view, uint64_t position)
{
    if (!view->starts) return position;
    uint64_t low = 0, high = view->files.count;
    while (high - low > 1) {
        const uint64_t middle = (low + high) / 2;
        *(view->starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

/* One file's array, and what the view wants of it on each of its own axes. */
typedef struct {
    uint64_t file, dataset;
    uint64_t file_start; /* on the file axis */
    sm_pick picks[SM_MAX_DIMS];
} wanted;

static void narrow(sm_piece *piece, wanted *w, int axis, uint64_t first, uint64_t count)
{
    w->picks[axis] = sm_pick_part(&w->picks[axis], first, count);
    piece->box.start[axis] += first;
    piece->box.count[axis] = count;
}

/* Narrows the box to the cursor's file and dataset, and moves the cursor on. */
static void step_cursor(const sm_view *view, sm_piece_cursor *cursor, sm_piece *piece, wanted *w)
{
    const int along = view->file_axis;
    uint64_t run = 1, datasets = 1;
    if (along >= 0) {
        w->file = file_at(view, sm_pick_at(&w->picks[along], cursor->along_files));
        w->file_start = view->starts ? view->starts[w->file] : w->file;
        if (view->starts)
            run = sm_pick_run_within(&w->picks[along], cursor->along_files, w->file_start,
                                     view->starts[w->file + 1]);
        narrow(piece, w, along, cursor->along_files, run);
    }
    for (int a = 0; a < view->ndim; a++) {
        if (view->axes[a].source != SM_FROM_DATASETS) continue;
        datasets = piece->box.count[a];
        narrow(piece, w, a, cursor->along_datasets, 1);
        w->dataset = sm_pick_at(&w->picks[a], 0) - (a == along ? w->file_start : 0);
    }
    if (++cursor->along_datasets < datasets) return;
    cursor->along_datasets = 0;
    cursor->along_files += run;
}

bool sm_view_next_piece(const sm_view *view, const sm_box *box, sm_piece_cursor *cursor,
                        int64_t *room, sm_piece *piece)
{
    if (cursor->along_files >= (view->file_axis < 0 ? 1 : box->count[view->file_axis]))
        return false;
    wanted w = {0};
    piece->box = *box;
    for (int a = 0; a < view->ndim; a++)
        w.picks[a] = sm_pick_part(&view->axes[a].pick, box->start[a], box->count[a]);
    step_cursor(view, cursor, piece, &w);

    const sm_series *series = &view->series[w.dataset];
    const sm_variant *variant = series->variants[w.file];
    sm_variant_origin(variant, view->files.paths[w.file], &piece->origin);
    piece->origin.recipe = view->recipe;
    if (view->memory) piece->origin.memory = view->memory;
    piece->origin.screened = view->screened;
    piece->origin.unpacking = view->unpacked ? &variant->unpacking : NULL;

    sm_pick selected[SM_MAX_DIMS];
    sm_error unused; /* the scan has tried this on every file */
    (void)sm_series_picks(series, variant, "", selected, &unused);
    for (int s = 0; s < variant->ndim; s++) {
        piece->picks[variant->axes[s].stored_as] = selected[s];
        piece->view_axis[variant->axes[s].stored_as] = -1;
    }
    for (int a = 0; a < view->ndim; a++) {
        const int s = view->axes[a].source;
        if (s < 0) continue;
        const int64_t stored = variant->axes[s].stored_as;
        piece->view_axis[stored] = a;
        piece->picks[stored] = sm_pick_compose(&selected[s], &w.picks[a],
                                               a == view->file_axis ? w.file_start : 0, room);
        if (w.picks[a].list) room += w.picks[a].count;
    }
    return true;
}

void sm_view_hint_files(const sm_view *view, const sm_piece *piece)
{
    const int along = view->file_axis;
    if (along < 0 || !piece->origin.path || !sm_is_address(piece->origin.path)) return;
    const sm_pick *pick = &view->axes[along].pick;
    uint64_t at = piece->box.start[along];
    for (int i = 0; i <= SM_FILES_AHEAD && at < pick->count; i++) {
        const uint64_t file = file_at(view, sm_pick_at(pick, at));
        if (i > 0 && !view->series->variants[file]->key_separator)
            sm_storage_hint(view->files.paths[file], true);
        at += view->starts
                  ? sm_pick_run_within(pick, at, view->starts[file], view->starts[file + 1])
                  : 1;
    }
}

sm_slab sm_piece_slab(const sm_piece *piece, const sm_slab *slab)
{
    sm_slab part = {.box.ndim = piece->origin.info.ndim,
                    .type = slab->type,
                    .data = sm_slab_part(slab, &piece->box).data};
    for (int s = 0; s < part.box.ndim; s++) {
        part.box.count[s] = piece->picks[s].count;
        part.strides[s] = piece->view_axis[s] < 0 ? 0 : slab->strides[piece->view_axis[s]];
    }
    return part;
}
