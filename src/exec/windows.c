/* Filling a leaf that is a window. */
#include "plan/windows.h"
#include "exec/machine.h"
#include "numeric/window.h"

/* Runs the parts on what the job's positions need. `box` is the tile on the parts' axes. */
static sm_status read_inputs(sm_machine *m, const sm_leaf *leaf, sm_box box, sm_window_job *job,
                             sm_error *err)
{
    const sm_pick *positions = &job->positions;
    for (size_t i = 0; i < leaf->part_count; i++) {
        const sm_program *part = &leaf->parts[i];
        const sm_pick needed =
            sm_window_needs(job->window, i, (uint64_t)positions->start,
                            (positions->count - 1) * (uint64_t)positions->step + 1);
        box.start[0] = 0;
        box.count[0] = part->frame.count[0];
        box.start[job->axis] = (uint64_t)needed.start - part->start;
        box.count[job->axis] = needed.count;
        sm_slab *input = &job->inputs[i];
        *input = sm_slab_in(input->data, part->outputs->type, &box, box.count);
        SM_TRY(sm_machine_run_part(m, part, input, err));
        input->box.start[job->axis] += part->start;
    }
    return SM_OK;
}

sm_status sm_machine_fill_window(sm_machine *m, const sm_leaf *leaf, const sm_box *tile,
                                 const sm_pick *picks, const sm_slab *to, sm_error *err)
{
    const sm_node *node = leaf->node;
    const int axis = node->axis;
    const sm_box most = sm_leaf_most(m->program, leaf, m->tile);
    const sm_window_room room = sm_window_room_for(leaf, &most);
    SM_TRY(sm_bytes_reserve(&m->hull, sm_window_room_bytes(&room), err));
    sm_window_job job = {node->window, axis, .components = picks[0],
                         .work = m->hull.data + room.tile_bytes[0] + room.tile_bytes[1]};
    job.inputs[0].data = m->hull.data;
    job.inputs[1].data = m->hull.data + room.tile_bytes[0];
    sm_box box = to->box;
    for (int a = 0; a < node->ndim; a++)
        box.start[a] = leaf->mapping[a].along < 0 ? 0 : tile->start[leaf->mapping[a].along];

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
        SM_TRY(read_inputs(m, leaf, box, &job, err));
        if (sm_window_apply(m->env->kernels, &job, err) != SM_OK) return sm_fail_at(node, err);
    }
    return SM_OK;
}
