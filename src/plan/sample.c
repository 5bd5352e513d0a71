#include "plan/sample.h"

#include "base/checked.h"

#include <math.h>

enum { PROBES = 15 }; /* in each part */

int sm_dataset_axis(const sm_view *view)
{
    int axis = view->ndim - 1;
    while (axis >= 0 && view->axes[axis].source != SM_FROM_DATASETS) axis--;
    return axis;
}

/* The axis of datasets, unless it is also that of the files. */
static int stacked_dataset_axis(const sm_view *view)
{
    const int axis = sm_dataset_axis(view);
    return axis == view->file_axis ? -1 : axis;
}

static uint64_t length_of(const sm_view *view, int axis)
{
    return axis < 0 ? 1 : view->axes[axis].pick.count;
}

/* The piece that begins at `place`, cut to one position of the other axes, and to `most` of the
 * file axis. Such a piece is quick to find whatever lists the view has. */
static sm_piece sliver_at(const sm_view *view, sm_piece_cursor place, uint64_t most, int64_t *room)
{
    sm_box box = {.ndim = view->ndim};
    for (int a = 0; a < view->ndim; a++) box.count[a] = 1;
    const int files = view->file_axis, datasets = stacked_dataset_axis(view);
    if (files >= 0) box.start[files] = place.along_files, box.count[files] = most;
    if (datasets >= 0) box.start[datasets] = place.along_datasets;
    sm_piece piece;
    sm_view_next_piece(view, &box, &(sm_piece_cursor){0}, room, &piece);
    return piece;
}

/* Arrays of one kind are stored alike, and are within a factor of two in size. */
static uint64_t kind_of(const sm_array_info *info)
{
    const uint64_t words[] = {info->type, info->layout, info->compressed, info->fortran,
                              (uint64_t)ilogb((double)sm_product(info->ndim, info->shape))};
    uint64_t kind = sm_hash(0, words, sizeof words);
    for (int a = 0; a < info->ndim && info->layout != SM_LAYOUT_FLAT; a++)
        kind = sm_hash(kind, &(int){ilogb((double)sm_max(1, info->chunk[a]))}, sizeof(int));
    return kind;
}

/* Multiples of an irrational number spread evenly, and keep step with no pattern of lengths. */
static sm_piece_cursor place_of_probe(const sm_view *view, int part, int probe)
{
    const double number = part * PROBES + probe + 1;
    const double in_part = (probe + fmod(number * M_SQRT2, 1)) / PROBES;
    const double along_files = (part + in_part) / SM_SAMPLED_PIECES;
    const double along_datasets =
        view->files.count > 1 ? fmod(number * M_SQRT1_2 * M_E, 1) : along_files;
    return (sm_piece_cursor){
        (uint64_t)(along_files * (double)length_of(view, view->file_axis)),
        (uint64_t)(along_datasets * (double)length_of(view, stacked_dataset_axis(view)))};
}

/* Of the probes that meet the part's commonest kind, the first. */
static sm_piece_cursor typical_place(const sm_view *view, int part, int64_t *room)
{
    uint64_t kinds[PROBES];
    for (int i = 0; i < PROBES; i++) {
        const sm_piece sliver = sliver_at(view, place_of_probe(view, part, i), 1, room);
        kinds[i] = kind_of(&sliver.origin.info);
    }
    int best = 0, best_votes = 0;
    for (int i = 0; i < PROBES; i++) {
        int votes = 0;
        for (int j = i; j < PROBES; j++) votes += kinds[j] == kinds[i];
        if (votes > best_votes) best = i, best_votes = votes;
    }
    return place_of_probe(view, part, best);
}

/* Where the piece that holds `place` begins: at the first position whose piece reaches it. */
static sm_piece_cursor start_of_piece(const sm_view *view, sm_piece_cursor place, int64_t *room)
{
    const uint64_t end = place.along_files + 1;
    for (uint64_t low = 0; view->starts && low < place.along_files;) {
        const sm_piece_cursor middle = {(low + place.along_files) / 2, place.along_datasets};
        const uint64_t wanted = end - middle.along_files;
        if (sliver_at(view, middle, wanted, room).box.count[view->file_axis] == wanted)
            place = middle;
        else
            low = middle.along_files + 1;
    }
    return place;
}

sm_status sm_sample_view(const sm_view *view, sm_arena *arena, sm_sample *sample, sm_error *err)
{
    const sm_box box = sm_view_box(view);
    const bool probed =
        sm_box_volume(&box) > 0 && (view->files.count > 1 || view->series_count > 1);
    sm_piece_cursor last = {0};
    int64_t *room = NULL; /* for the next piece, and until then for probes */
    *sample = (sm_sample){0};
    for (int part = 0; part < SM_SAMPLED_PIECES; part++) {
        if (!room) SM_TRY(SM_NEW(arena, room, sm_view_room(view), err));
        sm_piece_cursor start = {0};
        if (probed) start = start_of_piece(view, typical_place(view, part, room), room);
        if (part == 0 || start.along_files != last.along_files ||
            start.along_datasets != last.along_datasets) {
            last = start;
            if (!sm_view_next_piece(view, &box, &start, room, &sample->pieces[sample->count]))
                break;
            sample->count++;
            room = NULL;
        }
        sample->parts[sample->count - 1]++;
    }
    return SM_OK;
}
