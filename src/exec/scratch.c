#include "exec/scratch.h"

#include "base/checked.h"
#include "format/spans.h"

#include <fcntl.h>
#include <string.h>

#define PAGE_BYTES (64 * SM_KIB) /* the largest that hosts have */

enum { LIST_RUN = 256 }; /* the most positions of a list that are read from a piece at once */

/* The unit, the tile and the piece that hold one position. */
typedef struct {
    sm_box unit, tile, piece;
} address;

/* Narrows a box on one axis to the part of a grid, from `origin`, that has `position`. */
static void narrow(sm_box *box, int a, uint64_t position, uint64_t origin, uint64_t grid)
{
    const uint64_t line = position - (position - origin) % grid;
    const uint64_t end = sm_min(box->start[a] + box->count[a], line + grid);
    box->start[a] = sm_max(box->start[a], line);
    box->count[a] = end - box->start[a];
}

static void locate_on(const sm_temporary *t, int a, uint64_t position, address *at)
{
    at->unit.start[a] = position / t->unit[a] * t->unit[a];
    at->unit.count[a] = sm_min(t->unit[a], t->node->shape[a] - at->unit.start[a]);
    at->tile.start[a] = at->unit.start[a], at->tile.count[a] = at->unit.count[a];
    narrow(&at->tile, a, position, at->unit.start[a], t->tile[a]);
    at->piece.start[a] = at->tile.start[a], at->piece.count[a] = at->tile.count[a];
    if (!t->reader_unit[a]) return;
    narrow(&at->piece, a, position, 0, t->reader_unit[a]);
    narrow(&at->piece, a, position, position / t->reader_unit[a] * t->reader_unit[a],
           t->reader_tile[a]);
}

/* The values that come before `part` if the pieces of a grid over `whole` follow one another. */
static uint64_t values_before(const sm_box *whole, const sm_box *part)
{
    uint64_t before = 0, across = 1;
    for (int a = 0; a < whole->ndim; a++) {
        before = before * whole->count[a] + across * (part->start[a] - whole->start[a]);
        across *= part->count[a];
    }
    return before;
}

static sm_status file_path(const char *folder, const sm_temporary *t, uint64_t file, sm_path *path,
                           sm_error *err)
{
    return sm_path_print(path, err, "%s/values-%zu-%llu", folder, t->number,
                         (unsigned long long)file);
}

static uint64_t unit_count(const sm_temporary *t)
{
    const sm_box whole = sm_box_whole(t->node->ndim, t->node->shape);
    return sm_grid_count(&whole, t->unit);
}

/* Neighbouring units share a file, as they mostly have one writer. */
static uint64_t units_per_file(const sm_temporary *t)
{
    return sm_ceil_div(unit_count(t), SM_SCRATCH_FILES);
}

sm_status sm_scratch_each_missing(const char *folder, const sm_temporary *t, sm_folder_visit *visit,
                                  void *user, sm_error *err)
{
    for (uint64_t file = 0; file * units_per_file(t) < unit_count(t); file++) {
        sm_path path;
        SM_TRY(file_path(folder, t, file, &path, err));
        if (!sm_path_exists(path.text))
            SM_TRY(visit(user, path.text, sm_last_part(path.text), err));
    }
    return SM_OK;
}

static sm_status find_piece(const sm_temporary *t, const address *at, sm_path *path,
                            uint64_t *offset, sm_error *err)
{
    const uint64_t item_bytes = sm_type_bytes(t->node->type);
    const uint64_t per_file = units_per_file(t);
    uint64_t unit = 0;
    for (int a = 0; a < t->node->ndim; a++)
        unit = unit * sm_ceil_div(t->node->shape[a], t->unit[a]) + at->unit.start[a] / t->unit[a];
    *offset =
        unit % per_file * sm_round_up(sm_product(t->node->ndim, t->unit) * item_bytes, PAGE_BYTES) +
        (values_before(&at->unit, &at->tile) + values_before(&at->tile, &at->piece)) * item_bytes;
    return file_path(t->folder, t, unit / per_file, path, err);
}

sm_status sm_scratch_close(sm_scratch_writer *w, sm_status status, sm_error *err)
{
    if (w->open) status = sm_file_close(w->fd, w->path.text, status, err);
    w->open = false;
    sm_bytes_free(&w->buffer);
    return status;
}

static sm_status open_file(sm_scratch_writer *w, const sm_path *path, sm_error *err)
{
    if (w->open && strcmp(w->path.text, path->text) == 0) return SM_OK;
    if (w->open) {
        w->open = false;
        SM_TRY(sm_file_close(w->fd, w->path.text, SM_OK, err));
    }
    w->path = *path;
    SM_TRY(sm_file_open(path->text, O_WRONLY, &w->fd, err));
    w->open = true;
    return SM_OK;
}

static sm_status put(sm_scratch_writer *w, const void *data, uint64_t bytes, sm_error *err)
{
    w->offset += bytes;
    return sm_file_write_at(w->fd, w->path.text, data, bytes, w->offset - bytes, err);
}

static sm_status flush(sm_scratch_writer *w, sm_error *err)
{
    const uint64_t bytes = w->buffer.size;
    w->buffer.size = 0;
    return put(w, w->buffer.data, bytes, err);
}

/* Gathers a piece in parts that stay in the cache, unless it is dense and large. */
static sm_status append(sm_scratch_writer *w, const sm_kernels *kernels, const sm_slab *piece,
                        sm_error *err)
{
    const uint64_t item_bytes = sm_type_bytes(piece->type);
    sm_box most = piece->box;
    if (sm_slab_lies_as(piece, most.count) && sm_box_volume(&most) * item_bytes >= PAGE_BYTES) {
        SM_TRY(flush(w, err));
        return put(w, piece->data, sm_box_volume(&most) * item_bytes, err);
    }
    sm_shape_shrink(most.ndim, most.count, ~(sm_axes)0, SM_SPAN_BYTES / item_bytes);
    for (uint64_t i = 0, count = sm_grid_count(&piece->box, most.count); i < count; i++) {
        const sm_box box = sm_grid_piece(&piece->box, most.count, i);
        const uint64_t bytes = sm_box_volume(&box) * item_bytes;
        if (w->buffer.size + bytes > SM_SPAN_BYTES) SM_TRY(flush(w, err));
        const sm_slab from = sm_slab_part(piece, &box),
                      to =
                          sm_slab_in(w->buffer.data + w->buffer.size, piece->type, &box, box.count);
        sm_copy(kernels, &to, &from);
        w->buffer.size += bytes;
    }
    return SM_OK;
}

/* Goes through the pieces that some picks meet, in C order. */
typedef struct {
    const sm_temporary *temporary;
    const sm_pick *picks;
    address at;
    sm_box run; /* of the picks' positions, that lie in the piece */
} walk;

static void enter(walk *w, int a, uint64_t first)
{
    locate_on(w->temporary, a, sm_pick_at(&w->picks[a], first), &w->at);
    w->run.start[a] = first;
    sm_pick pick = w->picks[a];
    if (pick.list) pick.count = sm_min(pick.count, first + LIST_RUN);
    w->run.count[a] = sm_pick_run_within(&pick, first, w->at.piece.start[a],
                                         w->at.piece.start[a] + w->at.piece.count[a]);
}

static void begin_walk(walk *w, const sm_temporary *temporary, const sm_pick *picks)
{
    *w = (walk){temporary, picks, .run.ndim = temporary->node->ndim};
    w->at.unit.ndim = w->at.tile.ndim = w->at.piece.ndim = w->run.ndim;
    for (int a = 0; a < w->run.ndim; a++) enter(w, a, 0);
}

static bool next_piece(walk *w)
{
    for (int a = w->run.ndim - 1; a >= 0; a--) {
        const uint64_t next = w->run.start[a] + w->run.count[a];
        enter(w, a, next % w->picks[a].count);
        if (next < w->picks[a].count) return true;
    }
    return false;
}

sm_status sm_scratch_write(sm_scratch_writer *writer, const sm_kernels *kernels,
                           const sm_temporary *temporary, const sm_slab *values, sm_error *err)
{
    sm_pick picks[SM_MAX_DIMS] = {{0}};
    for (int a = 0; a < values->box.ndim; a++)
        picks[a] = sm_pick_range(values->box.start[a], values->box.count[a]);
    walk w;
    sm_path path;
    begin_walk(&w, temporary, picks);
    SM_TRY(find_piece(temporary, &w.at, &path, &writer->offset, err));
    SM_TRY(open_file(writer, &path, err));
    const uint64_t bytes = sm_box_volume(&values->box) * sm_type_bytes(values->type);
    SM_TRY(sm_bytes_reserve(&writer->buffer, sm_min(SM_SPAN_BYTES, bytes), err));
    writer->buffer.size = 0;
    do {
        const sm_slab piece = sm_slab_part(values, &w.at.piece);
        SM_TRY(append(writer, kernels, &piece, err));
    } while (next_piece(&w));
    return flush(writer, err);
}

static sm_status read_piece(sm_reader *reader, const walk *w, const sm_slab *to, sm_error *err)
{
    sm_path path;
    sm_pick picks[SM_MAX_DIMS];
    int64_t list[SM_MAX_DIMS][LIST_RUN];
    sm_origin origin = sm_origin_flat(to->type, to->box.ndim, w->at.piece.count);
    origin.path = path.text;
    SM_TRY(find_piece(w->temporary, &w->at, &path, &origin.info.offset, err));
    for (int a = 0; a < to->box.ndim; a++) {
        const sm_pick all = sm_pick_range(0, w->at.piece.count[a]),
                      run = sm_pick_part(&w->picks[a], w->run.start[a], w->run.count[a]);
        picks[a] = sm_pick_compose(&all, &run, w->at.piece.start[a], list[a]);
    }
    const sm_slab part = sm_slab_part(to, &w->run);
    return sm_reader_read(reader, &origin, picks, &part, err);
}

sm_status sm_scratch_read(sm_reader *reader, const sm_temporary *temporary, const sm_pick *picks,
                          const sm_slab *to, sm_error *err)
{
    walk w;
    begin_walk(&w, temporary, picks);
    do SM_TRY(read_piece(reader, &w, to, err));
    while (next_piece(&w));
    return SM_OK;
}

sm_status sm_scratch_remove(const char *folder, const sm_temporary *temporary, int first, int step,
                            sm_error *err)
{
    for (int file = first; file < SM_SCRATCH_FILES; file += step) {
        sm_path path;
        SM_TRY(file_path(folder, temporary, (uint64_t)file, &path, err));
        SM_TRY(sm_tree_remove(path.text, err));
    }
    return SM_OK;
}
