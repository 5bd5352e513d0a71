#include "run/scratch.h"

#include "base/checked.h"
#include "format/spans.h"

#include <fcntl.h>
#include <string.h>

/* A C-ordered array somewhere in a scratch file. */
typedef struct {
    uint64_t file, offset;
    sm_box box;
} site;

static sm_status file_path(const char *folder, uint64_t number, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/values-%llu", folder, (unsigned long long)number);
}

sm_status sm_store_path(const char *folder, size_t id, sm_path *path, sm_error *err)
{
    return file_path(folder, SM_STAGE_FILES + id, path, err);
}

sm_origin sm_store_origin(const sm_store *store, const sm_kept *kept)
{
    sm_origin origin = sm_origin_flat(SM_FLOAT64, store->ndim, store->shape);
    origin.memory = store->in_memory ? kept[store->id].memory.data : NULL;
    origin.path = store->in_memory ? NULL : kept[store->id].path;
    return origin;
}

static sm_status close_slot(sm_scratch *scratch, size_t slot, sm_status status, sm_error *err)
{
    if (!scratch->files[slot].number) return status;
    scratch->files[slot].number = 0;
    return sm_file_close(scratch->files[slot].fd, scratch->folder, status, err);
}

sm_status sm_scratch_close(sm_scratch *scratch, sm_status status, sm_error *err)
{
    for (size_t slot = 0; slot < SM_SCRATCH_FILES; slot++)
        status = close_slot(scratch, slot, status, err);
    sm_bytes_free(&scratch->buffer);
    return status;
}

static sm_status open_file(sm_scratch *scratch, uint64_t number, sm_path *path, int *fd,
                           sm_error *err)
{
    const size_t slot = number % SM_SCRATCH_FILES;
    SM_TRY(file_path(scratch->folder, number, path, err));
    if (scratch->files[slot].number != number + 1) {
        SM_TRY(close_slot(scratch, slot, SM_OK, err));
        SM_TRY(sm_file_open(path->text, O_WRONLY | O_CREAT, &scratch->files[slot].fd, err));
        scratch->files[slot].number = number + 1;
    }
    *fd = scratch->files[slot].fd;
    return SM_OK;
}

/* The values that come before `part` if the pieces of a grid over `whole` are stored one after
 * another. For a single value, that is its place in C order. */
static uint64_t values_before(const sm_box *whole, const sm_box *part)
{
    uint64_t before = 0, across = 1;
    for (int a = 0; a < whole->ndim; a++) {
        before = before * whole->count[a] + across * (part->start[a] - whole->start[a]);
        across *= part->count[a];
    }
    return before;
}

/* Writes each unbroken run of the slab, in pieces that stay in the cache as they are gathered. */
static sm_status put(sm_scratch *scratch, const site *to, const sm_slab *values, sm_error *err)
{
    const int ndim = values->box.ndim;
    const uint64_t item_bytes = sm_type_bytes(values->type);
    uint64_t shape[SM_MAX_DIMS];
    bool joined = true;
    for (int a = ndim - 1; a >= 0; a--) {
        shape[a] = joined ? values->box.count[a] : 1;
        joined &= values->box.count[a] == to->box.count[a];
    }
    sm_shape_shrink(ndim, shape, ~(sm_axes)0, SM_SPAN_BYTES / item_bytes);

    sm_path path;
    int fd;
    SM_TRY(open_file(scratch, to->file, &path, &fd, err));
    SM_TRY(sm_bytes_reserve(&scratch->buffer, SM_SPAN_BYTES, err));
    for (uint64_t i = 0, count = sm_grid_count(&values->box, shape); i < count; i++) {
        const sm_box box = sm_grid_piece(&values->box, shape, i);
        sm_box corner = box;
        for (int a = 0; a < ndim; a++) corner.count[a] = 1;
        sm_slab run = sm_slab_part(values, &box);
        if (!sm_slab_lies_as(&run, box.count)) {
            const sm_slab dense = sm_slab_in(scratch->buffer.data, run.type, &box, box.count);
            sm_copy(scratch->kernels, &dense, &run);
            run = dense;
        }
        SM_TRY(sm_file_write_at(fd, path.text, run.data, sm_box_volume(&box) * item_bytes,
                                to->offset + values_before(&to->box, &corner) * item_bytes, err));
    }
    return SM_OK;
}

sm_status sm_store_put(sm_scratch *scratch, const sm_store *store, const sm_slab *values,
                       sm_error *err)
{
    return put(scratch,
               &(site){SM_STAGE_FILES + store->id, 0, sm_box_whole(store->ndim, store->shape)},
               values, err);
}

/* Cuts a box as a pass does: into units, and each of those into tiles from its own corner. */
typedef sm_status piece_visit(void *user, const sm_box *piece, sm_error *err);

static sm_status each_piece(const sm_box *box, const uint64_t *unit, const uint64_t *tile,
                            piece_visit *visit, void *user, sm_error *err)
{
    sm_cutting units = sm_cutting_begin(box, unit);
    do {
        const sm_box part = sm_cutting_part(&units);
        sm_box in_unit = part;
        for (int a = 0; a < part.ndim; a++) in_unit.start[a] %= unit[a];
        sm_cutting tiles = sm_cutting_begin(&in_unit, tile);
        do {
            sm_box piece = sm_cutting_part(&tiles);
            for (int a = 0; a < part.ndim; a++) piece.start[a] += part.start[a] - in_unit.start[a];
            SM_TRY(visit(user, &piece, err));
        } while (sm_cutting_next(&tiles));
    } while (sm_cutting_next(&units));
    return SM_OK;
}

static site stage_site(const sm_pass *filling, const sm_box *piece)
{
    sm_box tile = {.ndim = piece->ndim};
    uint64_t index = 0;
    for (int a = 0; a < tile.ndim; a++) {
        const uint64_t length = filling->parcel[a], unit = filling->parcel_unit[a],
                       whole = filling->box.count[a];
        const uint64_t units = piece->start[a] / unit, tiles = piece->start[a] % unit / length;
        tile.start[a] = units * unit + tiles * length;
        tile.count[a] = sm_min(length, sm_min(whole, (units + 1) * unit) - tile.start[a]);
        index = index * sm_nested_count(whole, unit, length) + units * sm_ceil_div(unit, length) +
                tiles;
    }
    const uint64_t before =
        index / SM_STAGE_FILES * sm_pass_extent(filling, filling->parcel, ~(sm_axes)0);
    return (site){index % SM_STAGE_FILES,
                  (before + values_before(&tile, piece)) * sm_type_bytes(filling->type), *piece};
}

/* A tile on its way to a stage, or from one. */
typedef struct {
    const sm_pass *filling;
    const sm_slab *tile;
    const char *folder;
    sm_scratch *scratch;
    sm_reader *reader;
} transfer;

static sm_status put_piece(void *user, const sm_box *piece, sm_error *err)
{
    const transfer *t = user;
    const site to = stage_site(t->filling, piece);
    const sm_slab values = sm_slab_part(t->tile, piece);
    return put(t->scratch, &to, &values, err);
}

sm_status sm_stage_put(sm_scratch *scratch, const sm_pass *filling, const sm_slab *tile,
                       sm_error *err)
{
    transfer t = {filling, tile, .scratch = scratch};
    const sm_sorting *sorting = &filling->sorting;
    if (!sorting->places)
        return each_piece(&tile->box, filling->parcel_unit, filling->parcel, put_piece, &t, err);
    for (uint64_t i = 0; i < tile->box.count[sorting->axis]; i++) {
        sm_slab slice = *tile;
        slice.data += (int64_t)i * tile->strides[sorting->axis];
        slice.box.start[sorting->axis] =
            (uint64_t)sorting->places[tile->box.start[sorting->axis] + i];
        slice.box.count[sorting->axis] = 1;
        transfer one = {filling, &slice, .scratch = scratch};
        SM_TRY(each_piece(&slice.box, filling->parcel_unit, filling->parcel, put_piece, &one, err));
    }
    return SM_OK;
}

static sm_status get_piece(void *user, const sm_box *piece, sm_error *err)
{
    const transfer *t = user;
    const site from = stage_site(t->filling, piece);
    sm_path path;
    SM_TRY(file_path(t->folder, from.file, &path, err));
    sm_origin origin = sm_origin_flat(t->filling->type, piece->ndim, piece->count);
    origin.path = path.text;
    origin.info.offset = from.offset;
    sm_slab values = sm_slab_part(t->tile, piece);
    values.box = sm_box_whole(piece->ndim, piece->count);
    return sm_reader_read_box(t->reader, &origin, &values, err);
}

sm_status sm_stage_get(sm_reader *reader, const char *folder, const sm_pass *filling,
                       const sm_slab *tile, sm_error *err)
{
    transfer t = {filling, tile, folder, .reader = reader};
    uint64_t shape[SM_MAX_DIMS];
    sm_pass_staged_shape(filling, shape);
    return each_piece(&tile->box, filling->unit, shape, get_piece, &t, err);
}

sm_status sm_stage_remove(const char *folder, int first, int step, sm_error *err)
{
    for (int number = first; number < SM_STAGE_FILES; number += step) {
        sm_path path;
        SM_TRY(file_path(folder, (uint64_t)number, &path, err));
        SM_TRY(sm_tree_remove(path.text, err));
    }
    return SM_OK;
}

/* The slab with its observed axes last. */
static sm_slab by_variables(const sm_slab *slab, sm_axes observed)
{
    sm_slab turned = *slab;
    int next = 0;
    for (int last = 0; last < 2; last++) {
        for (int a = 0; a < slab->box.ndim; a++) {
            if (sm_axes_has(observed, a) != last) continue;
            turned.box.start[next] = slab->box.start[a];
            turned.box.count[next] = slab->box.count[a];
            turned.strides[next++] = slab->strides[a];
        }
    }
    return turned;
}

static site panel_site(const sm_pass *filling, const sm_box *inside)
{
    sm_slab panel = {.box = filling->box};
    uint64_t index = 0;
    for (int a = 0; a < inside->ndim; a++) {
        if (!sm_axes_has(filling->matrix->axes, a)) continue;
        panel.box.start[a] = inside->start[a];
        panel.box.count[a] = inside->count[a];
        index = index * sm_ceil_div(filling->box.count[a], filling->parcel[a]) +
                inside->start[a] / filling->parcel[a];
    }
    const uint64_t before = index / SM_STAGE_FILES * sm_product(inside->ndim, filling->parcel);
    return (site){index % SM_STAGE_FILES, before * sizeof(double),
                  by_variables(&panel, filling->matrix->axes).box};
}

sm_status sm_panels_put(sm_scratch *scratch, const sm_pass *filling, const sm_slab *tile,
                        sm_error *err)
{
    sm_cutting c = sm_cutting_begin(&tile->box, filling->parcel);
    do {
        const sm_box piece = sm_cutting_part(&c);
        const site to = panel_site(filling, &piece);
        const sm_slab part = sm_slab_part(tile, &piece),
                      values = by_variables(&part, filling->matrix->axes);
        SM_TRY(put(scratch, &to, &values, err));
    } while (sm_cutting_next(&c));
    return SM_OK;
}

sm_status sm_panel_origin(const char *folder, const sm_pass *filling, uint64_t index, sm_path *path,
                          sm_origin *origin, sm_error *err)
{
    const sm_axes observed = filling->matrix->axes;
    const sm_box box = sm_grid_piece(&filling->box, filling->parcel, index);
    const uint64_t shape[] = {sm_extent_on(box.ndim, box.count, ~observed),
                              sm_extent_on(box.ndim, box.count, observed)};
    const site from = panel_site(filling, &box);
    *origin = sm_origin_flat(SM_FLOAT64, 2, shape);
    origin->path = path->text;
    origin->info.offset = from.offset;
    return file_path(folder, from.file, path, err);
}
