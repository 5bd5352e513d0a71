/* Filling the leaves of a program: from files, from temporaries, from one another, or by running
 * the programs of their parts. */
#include "base/checked.h"
#include "base/clock.h"
#include "catalog/fill.h"
#include "exec/machine.h"
#include "exec/scratch.h"
#include "plan/matmul.h"

#include <stdlib.h>
#include <string.h>

sm_slab sm_leaf_slab(const sm_leaf *leaf, const sm_slab *slab, sm_pick *picks)
{
    sm_slab own = {.box.ndim = leaf->node->ndim, .type = slab->type, .data = slab->data};
    for (int a = 0; a < own.box.ndim; a++) {
        const int along = leaf->mapping[a].along;
        picks[a] = along < 0 ? leaf->mapping[a].pick
                             : sm_pick_part(&leaf->mapping[a].pick, slab->box.start[along],
                                            slab->box.count[along]);
        own.box.count[a] = picks[a].count;
        own.strides[a] = along < 0 ? 0 : slab->strides[along];
    }
    return own;
}

static sm_slab by_view_axes(const sm_leaf *leaf, const sm_slab *slab)
{
    sm_slab own = {.box.ndim = leaf->view->ndim, .type = slab->type, .data = slab->data};
    int next = own.box.ndim;
    for (int a = slab->box.ndim - 1; a >= 0; a--) {
        if (leaf->domain.shape[a] == 1) continue;
        own.box.start[--next] = slab->box.start[a];
        own.box.count[next] = slab->box.count[a];
        own.strides[next] = slab->strides[a];
    }
    while (next > 0) own.box.count[--next] = 1;
    return own;
}

static sm_status read_files(const sm_environment *env, const sm_leaf *leaf, const sm_slab *slab,
                            sm_error *err)
{
    const sm_slab to = by_view_axes(leaf, slab);
    if (to.type != SM_TEXT) return sm_view_fill(env->reader, leaf->view, &to, err);
    const char **texts;
    SM_TRY(sm_view_texts(env->reader, leaf->view, env->texts, &texts, err));
    const sm_box whole = sm_view_box(leaf->view);
    const sm_slab all = sm_slab_in(texts, SM_TEXT, &whole, whole.count),
                  from = sm_slab_part(&all, &to.box);
    sm_copy(env->kernels, &to, &from);
    return SM_OK;
}

static sm_status read_memory(const sm_environment *env, const void *values, const uint64_t *shape,
                             const sm_pick *picks, const sm_slab *to, sm_error *err)
{
    sm_origin origin = sm_origin_flat(to->type, to->box.ndim, shape);
    origin.memory = values;
    return sm_reader_read(env->reader, &origin, picks, to, err);
}

static sm_status run_tile(sm_machine *m, const sm_program *part, const sm_box *tile,
                          const sm_slab *to, sm_error *err)
{
    uint64_t cell[SM_MAX_DIMS];
    if (!m->inner && !(m->inner = calloc(1, sizeof *m->inner))) return sm_fail_memory(err);
    m->inner->env = m->env;
    sm_program_cell(part, tile->count, cell);
    SM_TRY(sm_machine_load(m->inner, part, tile->count, cell, err));
    SM_TRY(sm_machine_read(m->inner, tile, to, err));
    const double began = sm_seconds();
    SM_TRY(sm_machine_compute(m->inner, tile, to, err));
    m->computed_seconds += m->inner->computed_seconds + (sm_seconds() - began);
    return SM_OK;
}

sm_status sm_machine_run_part(sm_machine *m, const sm_program *part, const sm_slab *to,
                              sm_error *err)
{
    return run_tile(m, part, &to->box, to, err);
}

/* `box` is on the frame's axes, and `to` on the leaf's own. */
static sm_status fill_product(sm_machine *m, const sm_leaf *leaf, const sm_box *box, sm_slab to,
                              sm_error *err)
{
    uint64_t shape[SM_MAX_DIMS];
    const sm_box region = sm_matmul_region(leaf, box, shape);
    to.box = sm_box_collapse(&region, leaf->parts->inner);
    for (uint64_t i = 0, count = sm_grid_count(&region, shape); i < count; i++) {
        const sm_box tile = sm_grid_piece(&region, shape, i);
        SM_TRY(run_tile(m, leaf->parts, &tile, &to, err));
    }
    return SM_OK;
}

static sm_status fill_join(sm_machine *m, const sm_leaf *leaf, const sm_slab *to, sm_error *err)
{
    const int along = leaf->mapping[leaf->node->axis].along;
    const uint64_t begin = to->box.start[along], end = begin + to->box.count[along];
    for (const sm_program *part = leaf->parts;
         part < leaf->parts + leaf->part_count && part->start < end; part++) {
        if (part->start + part->frame.count[along] <= begin) continue;
        sm_box box = to->box;
        box.start[along] = sm_max(begin, part->start);
        box.count[along] = sm_min(end, part->start + part->frame.count[along]) - box.start[along];
        sm_slab piece = sm_slab_part(to, &box);
        piece.box.start[along] -= part->start;
        SM_TRY(sm_machine_run_part(m, part, &piece, err));
    }
    return SM_OK;
}

/* A range of a merged axis is the end of one row of the input, some whole rows, and the start of
 * another. */
static sm_status fill_merged(sm_machine *m, const sm_program *part, const sm_hull *hull,
                             const sm_slab *to, sm_error *err)
{
    const int axis = hull->axis;
    sm_slab rows = {.box.ndim = to->box.ndim + 1, .type = to->type};
    for (int a = 0; a < rows.box.ndim; a++) {
        rows.box.start[a] = to->box.start[a - (a > axis)];
        rows.box.count[a] = to->box.count[a - (a > axis)];
        rows.strides[a] = to->strides[a - (a > axis)] * (a == axis ? (int64_t)hull->inner : 1);
    }
    const uint64_t begin = to->box.start[axis], end = begin + to->box.count[axis];
    for (uint64_t at = begin; at < end; at += rows.box.count[axis] * rows.box.count[axis + 1]) {
        rows.box.start[axis] = at / hull->inner;
        rows.box.start[axis + 1] = at % hull->inner;
        rows.box.count[axis] = at % hull->inner ? 1 : sm_max(1, (end - at) / hull->inner);
        rows.box.count[axis + 1] = sm_min(end - at, hull->inner - at % hull->inner);
        rows.data = to->data + (int64_t)(at - begin) * to->strides[axis];
        SM_TRY(sm_machine_run_part(m, part, &rows, err));
    }
    return SM_OK;
}

/* `to` is on the leaf's own axes. Its picks are taken from their hull, unless they are that. */
static sm_status fill_reshape(sm_machine *m, const sm_leaf *leaf, const sm_hull *hull,
                              const sm_pick *picks, const sm_slab *to, sm_error *err)
{
    const int axis = hull->axis, split = leaf->node->kind == SM_NODE_SPLIT, last = axis + split;
    const int64_t row = split ? (int64_t)hull->inner : 0;
    const bool direct = picks[last].step == 1 && picks[last].count > 1 &&
                        (!split || picks[axis].count == 1 ||
                         (picks[axis].step == 1 && picks[last].count == hull->inner &&
                          to->strides[axis] == row * to->strides[last]));
    if (!direct)
        SM_TRY(
            sm_bytes_reserve(&m->hull, sm_box_volume(&hull->box) * sm_type_bytes(to->type), err));
    sm_slab flat =
        sm_slab_in(direct ? to->data : m->hull.data, to->type, &hull->box, hull->box.count);
    for (int a = 0; direct && a < flat.box.ndim; a++)
        flat.strides[a] = to->strides[a + (a >= axis ? split : 0)];
    SM_TRY(split ? sm_machine_run_part(m, leaf->parts, &flat, err)
                 : fill_merged(m, leaf->parts, hull, &flat, err));
    if (direct) return SM_OK;

    sm_slab from = *to;
    for (int a = 0; a < from.box.ndim; a++)
        from.strides[a] = flat.strides[a - (a > axis ? split : 0)];
    from.data =
        flat.data + (picks[axis].start * row + picks[last].start - (int64_t)hull->box.start[axis]) *
                        flat.strides[axis];
    from.strides[last] *= picks[last].step;
    if (split) from.strides[axis] *= picks[axis].step * row;
    sm_copy(m->env->kernels, to, &from);
    return SM_OK;
}

static sm_status fill_leaf(sm_machine *m, const sm_leaf *leaf, const sm_slab *slab, sm_error *err)
{
    const sm_node *node = leaf->node;
    const sm_temporary *temporary = leaf->temporary;
    if (!temporary && node->kind == SM_NODE_INPUT) return read_files(m->env, leaf, slab, err);
    if (!temporary && node->kind == SM_NODE_JOIN) return fill_join(m, leaf, slab, err);

    sm_pick picks[SM_MAX_DIMS];
    const sm_slab to = sm_leaf_slab(leaf, slab, picks);
    if (temporary && !temporary->in_memory)
        return sm_scratch_read(m->env->reader, temporary, picks, &to, err);
    if (temporary || node->kind == SM_NODE_CONSTANT)
        return read_memory(m->env, temporary ? temporary->values.data : node->values, node->shape,
                           picks, &to, err);
    if (node->kind == SM_NODE_PRODUCT) return fill_product(m, leaf, &slab->box, to, err);
    if (node->window) return sm_machine_fill_window(m, leaf, &slab->box, picks, &to, err);
    if (node->kind != SM_NODE_ARANGE) {
        const sm_hull hull = sm_leaf_hull(leaf, &slab->box);
        return fill_reshape(m, leaf, &hull, picks, &to, err);
    }
    for (uint64_t i = 0; i < to.box.count[0]; i++)
        *(double *)(to.data + (int64_t)i * to.strides[0]) = (double)sm_pick_at(picks, i);
    return SM_OK;
}

/* Copies the picks of `from` on the axes from `a` on. Slices are strides, and lists take a loop. */
static void gather(const sm_kernels *kernels, sm_slab to, sm_slab from, const sm_pick *picks, int a)
{
    for (; a < to.box.ndim && !picks[a].list; a++) {
        from.data += picks[a].start * from.strides[a];
        from.strides[a] *= picks[a].step;
    }
    if (a >= to.box.ndim) {
        from.box = to.box;
        sm_copy(kernels, &to, &from);
        return;
    }
    unsigned char *const first = from.data;
    to.box.count[a] = 1;
    for (uint64_t i = 0; i < picks[a].count; i++, to.data += to.strides[a]) {
        from.data = first + (int64_t)sm_pick_at(&picks[a], i) * from.strides[a];
        gather(kernels, to, from, picks, a + 1);
    }
}

static void borrow(const sm_machine *m, const sm_leaf *leaf, const sm_slab *to)
{
    const sm_slab *host = &m->leaves[leaf->host];
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < to->box.ndim; a++) {
        picks[a] = sm_pick_part(&leaf->in_host[a], to->box.start[a], to->box.count[a]);
        picks[a].start -= (int64_t)host->box.start[a]; /* which is 0 for a list */
    }
    gather(m->env->kernels, *to, *host, picks, 0);
}

static const sm_slab *output_for(const sm_program *program, size_t leaf, const sm_slab *outputs)
{
    for (size_t i = 0; i < program->output_count; i++)
        if (program->outputs[i].leaf == (int)leaf) return &outputs[i];
    return NULL;
}

/* Its slab is the whole node, by that one's own axes. */
static sm_status read_resident(const sm_machine *m, const sm_leaf *leaf, sm_slab *slab,
                               sm_error *err)
{
    const sm_temporary *temporary = leaf->temporary;
    const sm_box whole = sm_box_whole(leaf->node->ndim, leaf->node->shape);
    if (slab->box.ndim >= 0 || temporary->in_memory) return SM_OK;
    *slab = sm_slab_in(slab->data, leaf->node->type, &whole, whole.count);
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < whole.ndim; a++) picks[a] = sm_pick_range(0, whole.count[a]);
    return sm_scratch_read(m->env->reader, temporary, picks, slab, err);
}

sm_status sm_machine_resident_cell(const sm_machine *m, size_t index, const sm_box *cell,
                                   sm_slab *values, sm_error *err)
{
    const sm_leaf *leaf = &m->program->leaves[index];
    const sm_node *node = leaf->node;
    unsigned char *room = m->leaves[index].data,
                  *whole = leaf->temporary->in_memory ? leaf->temporary->values.data : room;
    sm_pick picks[SM_MAX_DIMS] = {{0}};
    *values = sm_slab_in(room + sm_resident_bytes(leaf), node->type, cell, cell->count);
    const sm_slab to = sm_leaf_slab(leaf, values, picks);
    for (int a = 0; a < to.box.ndim; a++)
        if (picks[a].list && picks[a].count > 1)
            return read_memory(m->env, whole, node->shape, picks, &to, err);

    values->data = whole;
    int64_t stride = (int64_t)sm_type_bytes(node->type);
    for (int a = to.box.ndim - 1; a >= 0; stride *= (int64_t)node->shape[a--]) {
        values->data += (int64_t)sm_pick_at(&picks[a], 0) * stride;
        if (leaf->mapping[a].along >= 0)
            values->strides[leaf->mapping[a].along] = picks[a].step * stride;
    }
    return SM_OK;
}

static sm_status read_leaf(sm_machine *m, size_t index, const sm_box *tile, const sm_slab *output,
                           sm_error *err)
{
    const sm_leaf *leaf = &m->program->leaves[index];
    const sm_box box = sm_leaf_box(m->program, leaf, tile);
    const size_t extents = (size_t)box.ndim * sizeof(uint64_t);
    sm_slab *slab = &m->leaves[index];
    if (leaf->resident) return read_resident(m, leaf, slab, err);
    if (!output && slab->box.ndim == box.ndim && memcmp(slab->box.start, box.start, extents) == 0 &&
        memcmp(slab->box.count, box.count, extents) == 0)
        return SM_OK;
    *slab = output ? *output : sm_slab_in(slab->data, leaf->node->type, &box, box.count);
    if (sm_box_volume(&box) == 0) return SM_OK;
    if (!sm_leaf_is_borrowed(m->program, leaf, m->tile)) return fill_leaf(m, leaf, slab, err);
    borrow(m, leaf, slab);
    return SM_OK;
}

sm_status sm_machine_read(sm_machine *m, const sm_box *tile, const sm_slab *outputs, sm_error *err)
{
    const sm_program *program = m->program;
    m->computed_seconds = 0;
    for (int borrowed = 0; borrowed < 2; borrowed++)
        for (size_t i = 0; i < program->leaf_count; i++)
            if (sm_leaf_is_borrowed(program, &program->leaves[i], m->tile) == borrowed)
                SM_TRY(read_leaf(m, i, tile, output_for(program, i, outputs), err));
    return SM_OK;
}

void sm_machine_hint(const sm_machine *m, const sm_box *tile)
{
    const sm_program *program = m->program;
    for (size_t i = 0; i < program->leaf_count; i++) {
        const sm_leaf *leaf = &program->leaves[i];
        if (!leaf->view || sm_leaf_is_borrowed(program, leaf, m->tile)) continue;
        const sm_slab next = {.box = sm_leaf_box(program, leaf, tile)},
                      own = by_view_axes(leaf, &next);
        if (sm_box_volume(&next.box) && memcmp(next.box.start, m->leaves[i].box.start,
                                               (size_t)tile->ndim * sizeof(uint64_t)) != 0)
            sm_view_hint(m->env->reader, leaf->view, &own.box);
    }
}
