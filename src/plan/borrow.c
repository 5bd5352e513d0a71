/* Leaves of one node that overlap are read once: x[2] is in a tile of x that spans that axis, and
 * x[1:] and x[:-1] are both in a tile that reaches one further. */
#include "base/checked.h"
#include "plan/program.h"

#include <stdlib.h>

enum { MOST_REACH = 64 };

static bool locate_position(const sm_pick *host, uint64_t position, int64_t *index)
{
    if (host->list) {
        for (*index = 0; (uint64_t)*index < host->count; ++*index)
            if (sm_pick_at(host, (uint64_t)*index) == position) return true;
        return false;
    }
    const int64_t distance = (int64_t)position - host->start;
    *index = distance / host->step;
    return distance % host->step == 0 && (uint64_t)*index < host->count;
}

bool sm_pick_locate(const sm_pick *host, const sm_pick *pick, sm_arena *arena, sm_pick *located)
{
    *located = sm_pick_range(0, pick->count);
    if (sm_pick_equal(host, pick)) return true;
    if (pick->count == 1 || (!pick->list && !host->list)) {
        int64_t last;
        if (pick->count > 1) located->step = pick->step / host->step;
        return locate_position(host, sm_pick_at(pick, 0), &located->start) &&
               locate_position(host, sm_pick_at(pick, pick->count - 1), &last) &&
               (pick->count == 1 || pick->step % host->step == 0);
    }
    if (!arena || sm_mul(pick->count, host->list ? host->count : 1) > SM_MOST_SPANNED) return false;
    int64_t *list = sm_arena_alloc(arena, pick->count, sizeof *list);
    located->list = list;
    for (uint64_t i = 0; list && i < pick->count; i++)
        if (!locate_position(host, sm_pick_at(pick, i), &list[i])) return false;
    return list;
}

/* Whether `other` is `leaf` moved a little along some axes, and by how much. */
static bool is_shifted(const sm_leaf *leaf, const sm_leaf *other, int64_t *shifts)
{
    if (other->node != leaf->node || other->host >= 0 ||
        other->domain.within != leaf->domain.within)
        return false;
    for (int a = 0; a < leaf->node->ndim; a++) {
        const sm_mapping *x = &leaf->mapping[a], *y = &other->mapping[a];
        shifts[a] = 0;
        if (sm_mapping_equal(1, x, y)) continue;
        const int64_t distance = y->pick.start - x->pick.start;
        shifts[a] = distance / x->pick.step;
        if (x->along != y->along || x->along < 0 || x->pick.list || y->pick.list ||
            x->pick.step != y->pick.step || x->pick.count != y->pick.count ||
            distance % x->pick.step || llabs(shifts[a]) > MOST_REACH)
            return false;
    }
    return true;
}

static sm_status borrow(sm_program *program, sm_leaf *leaf, size_t host_index, sm_arena *arena,
                        sm_error *err)
{
    const sm_leaf *host = &program->leaves[host_index];
    sm_pick in_host[SM_MAX_DIMS];
    sm_axes span = 0;
    if (host->domain.within && host->domain.within != leaf->domain.within) return SM_OK;
    for (int a = 0; a < program->frame.ndim; a++) in_host[a] = sm_pick_range(0, 1);
    for (int a = 0; a < leaf->node->ndim; a++) {
        const sm_mapping *own = &leaf->mapping[a], *hosts = &host->mapping[a];
        sm_pick located;
        if ((own->along != hosts->along && own->along >= 0) ||
            !sm_pick_locate(&hosts->pick, &own->pick, arena, &located))
            return SM_OK;
        if (hosts->along < 0) continue;
        in_host[hosts->along] = located;
        const sm_pick in_step =
            leaf->domain.within != host->domain.within
                ? leaf->domain.within[hosts->along]
                : sm_pick_range(0,
                                hosts->pick.count - (host->reach ? host->reach[hosts->along] : 0));
        if (!located.list && host->reach && (uint64_t)located.start <= host->reach[hosts->along])
            located.start = 0;
        if (!sm_pick_equal(&located, &in_step))
            span |= sm_axis_bit(hosts->along);
        else if (located.list) /* only a slice can be taken from a part of the axis */
            in_host[hosts->along] = in_step;
    }
    leaf->host = (int)host_index;
    leaf->host_span = span;
    leaf->in_host = sm_arena_copy(arena, in_host, (size_t)program->frame.ndim * sizeof *in_host);
    return leaf->in_host ? SM_OK : sm_fail_memory(err);
}

/* Adds a leaf that holds leaf `first` and all later ones that are shifts of it, if there are any.
 */
static sm_status add_hull(sm_program *program, size_t first, size_t count, sm_arena *arena,
                          sm_error *err)
{
    const sm_leaf leaf = program->leaves[first];
    int64_t shifts[SM_MAX_DIMS], low[SM_MAX_DIMS] = {0}, high[SM_MAX_DIMS] = {0};
    bool found = false;
    for (size_t i = first + 1; i < count; i++) {
        if (!is_shifted(&leaf, &program->leaves[i], shifts)) continue;
        found = true;
        for (int a = 0; a < leaf.node->ndim; a++) {
            if (shifts[a] < low[a]) low[a] = shifts[a];
            if (shifts[a] > high[a]) high[a] = shifts[a];
        }
    }
    if (!found) return SM_OK;

    sm_mapping *mapping;
    uint64_t *shape, *reach;
    SM_TRY(SM_NEW(arena, mapping, (size_t)leaf.node->ndim, err));
    SM_TRY(SM_NEW(arena, shape, (size_t)program->frame.ndim, err));
    SM_TRY(SM_NEW(arena, reach, (size_t)program->frame.ndim, err));
    for (int a = 0; a < program->frame.ndim; a++) shape[a] = leaf.domain.shape[a];
    for (int a = 0; a < leaf.node->ndim; a++) {
        mapping[a] = leaf.mapping[a];
        if (mapping[a].along < 0) continue;
        reach[mapping[a].along] = (uint64_t)(high[a] - low[a]);
        mapping[a].pick.start += low[a] * mapping[a].pick.step;
        shape[mapping[a].along] = mapping[a].pick.count += reach[mapping[a].along];
    }
    SM_TRY(SM_PUSH(arena, program->leaves, program->leaf_count, err));
    program->leaves[program->leaf_count - 1] = (sm_leaf){
        leaf.node, mapping, {shape, leaf.domain.within}, reach, .temporary = leaf.temporary,
        .host = -1};
    for (size_t i = first; i < count; i++)
        if (is_shifted(&leaf, &program->leaves[i], shifts))
            SM_TRY(borrow(program, &program->leaves[i], program->leaf_count - 1, arena, err));
    return SM_OK;
}

static bool is_worth_sharing(const sm_leaf *leaf)
{
    return leaf->host < 0 && leaf->node->kind != SM_NODE_CONSTANT &&
           leaf->node->kind != SM_NODE_ARANGE;
}

/* Among leaves of one size, only a later one borrows. So no two borrow from each other. */
static bool may_host(const sm_program *program, const sm_leaf *host, const sm_leaf *leaf)
{
    const uint64_t larger = sm_product(program->frame.ndim, host->domain.shape),
                   own = sm_product(program->frame.ndim, leaf->domain.shape);
    return host->node == leaf->node && host->host < 0 &&
           (larger > own || (larger == own && host < leaf));
}

sm_status sm_program_share_leaves(sm_program *program, sm_arena *arena, sm_error *err)
{
    const size_t count = program->leaf_count;
    for (size_t i = 0; i < count; i++)
        if (is_worth_sharing(&program->leaves[i])) SM_TRY(add_hull(program, i, count, arena, err));

    bool *hosts;
    SM_TRY(SM_NEW(arena, hosts, program->leaf_count, err));
    for (size_t i = 0; i < count; i++) {
        sm_leaf *leaf = &program->leaves[i];
        for (size_t h = 0; h < program->leaf_count && !hosts[i] && is_worth_sharing(leaf); h++) {
            if (may_host(program, &program->leaves[h], leaf))
                SM_TRY(borrow(program, leaf, h, arena, err));
            hosts[h] |= leaf->host == (int)h;
        }
    }
    return SM_OK;
}
