/* Filling a leaf that is a window. */
#include "plan/windows.h"
#include "base/clock.h"
#include "exec/machine.h"
#include "numeric/window.h"

/* A box of the frame by the positions of the leaf's parts, but for the first axis and the window's.
 */
static sm_box across_parts(const sm_leaf *leaf, const sm_box *region)
{
    sm_box box = {.ndim = leaf->node->ndim};
    for (int a = 0; a < box.ndim; a++) {
        const int along = leaf->mapping[a].along;
        box.start[a] = along < 0 ? 0 : region->start[along];
        box.count[a] = along < 0 ? 1 : region->count[along];
    }
    return box;
}

/* What some positions need of an input in a box of the frame, as it lies at `data`. Its box has
 * the input's own positions on the window's axis. */
static sm_slab input_at(void *data, const sm_leaf *leaf, size_t input, const sm_box *region,
                        const sm_pick *positions)
{
    const sm_node *node = leaf->node;
    const sm_pick needed = sm_window_needs(node->window, input, (uint64_t)positions->start,
                                           (positions->count - 1) * (uint64_t)positions->step + 1);
    sm_box box = across_parts(leaf, region);
    box.start[0] = 0;
    box.count[0] = node->inputs[input]->shape[0];
    box.start[node->axis] = (uint64_t)needed.start;
    box.count[node->axis] = needed.count;
    return sm_slab_in(data, node->inputs[input]->type, &box, box.count);
}

static sm_status read_input(sm_machine *m, const sm_leaf *leaf, size_t input, sm_slab to,
                            sm_error *err)
{
    to.box.start[leaf->node->axis] -= leaf->parts[input].start;
    return sm_machine_run_part(m, &leaf->parts[input], &to, err);
}

static sm_status apply(const sm_machine *m, const sm_leaf *leaf, const sm_window_job *job,
                       sm_error *err)
{
    return sm_window_apply(m->env->kernels, job, err) == SM_OK ? SM_OK
                                                               : sm_fail_at(leaf->node, err);
}

sm_status sm_machine_fill_window(sm_machine *m, const sm_leaf *leaf, const sm_box *tile,
                                 const sm_pick *picks, const sm_slab *to, sm_error *err)
{
    const sm_node *node = leaf->node;
    const int axis = node->axis;
    if (sm_window_in_cells(m->program, (size_t)(leaf - m->program->leaves), m->tile, m->cell).bytes)
        return read_input(m, leaf, 0, input_at(to->data, leaf, 0, tile, &picks[axis]), err);

    const sm_box most = sm_leaf_most(m->program, leaf, m->tile);
    const sm_window_room room = sm_window_room_for(leaf, &most);
    SM_TRY(sm_bytes_reserve(&m->hull, sm_window_room_bytes(&room), err));
    sm_window_job job = {node->window, axis, .components = picks[0],
                         .work = m->hull.data + room.tile_bytes[0] + room.tile_bytes[1]};
    for (uint64_t done = 0; done < picks[axis].count; done += job.positions.count) {
        sm_pick *run = &job.positions;
        *run = sm_window_run(node->window, &picks[axis], done);
        job.results = *to;
        job.results.data += (int64_t)done * to->strides[axis];
        if (run->step < 0) {
            job.results.data += (int64_t)(run->count - 1) * to->strides[axis];
            job.results.strides[axis] *= -1;
            run->start = (int64_t)sm_pick_at(run, run->count - 1);
            run->step *= -1;
        }
        for (size_t i = 0; i < leaf->part_count; i++) {
            job.inputs[i] = input_at(m->hull.data + i * room.tile_bytes[0], leaf, i, tile, run);
            SM_TRY(read_input(m, leaf, i, job.inputs[i], err));
        }
        const double began = sm_seconds();
        SM_TRY(apply(m, leaf, &job, err));
        m->computed_seconds += sm_seconds() - began;
    }
    return SM_OK;
}

sm_status sm_machine_window_cell(const sm_machine *m, size_t index, const sm_box *cell,
                                 sm_slab *values, sm_error *err)
{
    const sm_leaf *leaf = &m->program->leaves[index];
    const sm_slab *tile = &m->leaves[index];
    const sm_window_cells room = sm_window_in_cells(m->program, index, m->tile, m->cell);
    *values = room.bytes ? sm_slab_in(tile->data + room.results, SM_FLOAT64, cell, cell->count)
                         : sm_slab_part(tile, cell);
    if (!room.bytes) return SM_OK;

    const int axis = leaf->node->axis;
    sm_pick picks[SM_MAX_DIMS];
    sm_leaf_slab(leaf, tile, picks);
    const sm_slab input = input_at(tile->data, leaf, 0, &tile->box, &picks[axis]);
    sm_window_job job = {leaf->node->window, axis, .results = sm_leaf_slab(leaf, values, picks),
                         .work = tile->data + room.work};
    job.positions = picks[axis];
    job.components = picks[0];
    const sm_box needed = input_at(NULL, leaf, 0, cell, &picks[axis]).box;
    job.inputs[0] = sm_slab_part(&input, &needed);
    return apply(m, leaf, &job, err);
}
