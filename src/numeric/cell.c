#include "numeric/cell.h"

/* Neighbouring axes that are all reduced, or all kept, act as one. */
typedef struct {
    int count;
    uint64_t length[SM_MAX_DIMS + 2];
    uint64_t slot_stride[SM_MAX_DIMS + 2]; /* 0 if reduced */
} groups;

/* Groups from the innermost outward. There are always two, if only of length 1. */
static void group_axes(groups *g, const sm_box *box, sm_axes reduced)
{
    uint64_t slots = 1;
    g->count = 0;
    for (int a = box->ndim - 1; a >= 0; a--) {
        if (box->count[a] == 1) continue;
        const bool kept = !sm_axes_has(reduced, a);
        if (g->count == 0 || kept != (g->slot_stride[g->count - 1] != 0)) {
            g->length[g->count] = 1;
            g->slot_stride[g->count++] = kept ? slots : 0;
        }
        g->length[g->count - 1] *= box->count[a];
        if (kept) slots *= box->count[a];
    }
    for (; g->count < 2; g->count++) {
        g->length[g->count] = 1;
        g->slot_stride[g->count] = 0;
    }
}

void sm_cell_sweep(const sm_kernels *kernels, sm_sweep_kind kind, const sm_slab *cell,
                   sm_axes reduced, const double *by, double *first, double *second)
{
    groups g;
    group_axes(&g, &cell->box, reduced);
    const uint64_t plane = g.length[0] * g.length[1], planes = sm_box_volume(&cell->box) / plane;
    for (uint64_t p = 0; p < planes; p++) {
        uint64_t slot = 0, rest = p;
        for (int i = 2; i < g.count; rest /= g.length[i++])
            slot += rest % g.length[i] * g.slot_stride[i];
        const sm_sweep sweep = {.values = sm_cell_values(cell) + p * plane,
                                .rows = g.length[1],
                                .columns = g.length[0],
                                .by = by ? by + slot : NULL,
                                .first = first ? first + slot : NULL,
                                .second = second ? second + slot : NULL};
        (g.slot_stride[0] ? kernels->by_column : kernels->by_row)[kind](&sweep);
    }
}

bool sm_cell_apply(const sm_kernels *kernels, sm_op op, const sm_slab *result,
                   const sm_slab *const *operands)
{
    /* Neighbouring axes along which the same operands repeat act as one. These are from the
     * innermost outward, and there are always two. */
    struct {
        uint64_t length, strides[SM_MAX_OPERANDS];
    } loops[SM_MAX_DIMS + 2];
    const int count = sm_op_operands(op);
    int depth = 0;
    uint64_t passed[SM_MAX_OPERANDS] = {1, 1, 1};
    for (int a = result->box.ndim - 1, before = 0; a >= 0; a--) {
        const uint64_t length = result->box.count[a];
        if (length == 1) continue;
        int varying = 0;
        for (int i = 0; i < count; i++) varying |= (operands[i]->box.count[a] > 1) << i;
        if (depth == 0 || varying != before) {
            for (int i = 0; i < count; i++)
                loops[depth].strides[i] = varying >> i & 1 ? passed[i] : 0;
            loops[depth++].length = 1;
        }
        loops[depth - 1].length *= length;
        for (int i = 0; i < count; i++) passed[i] *= operands[i]->box.count[a];
        before = varying;
    }
    for (; depth < 2; depth++) {
        loops[depth].length = 1;
        for (int i = 0; i < count; i++) loops[depth].strides[i] = 1;
    }

    const uint64_t plane = loops[0].length * loops[1].length,
                   planes = sm_box_volume(&result->box) / plane;
    for (uint64_t p = 0; p < planes; p++) {
        sm_elementwise job = {
            sm_cell_values(result) + p * plane, loops[1].length, loops[0].length, {{0}}};
        for (int i = 0; i < count; i++) {
            job.operands[i].values = sm_cell_values(operands[i]);
            job.operands[i].row_stride = loops[1].strides[i];
            job.operands[i].repeats = loops[0].strides[i] == 0;
            for (uint64_t rest = p, l = 2; l < (uint64_t)depth; rest /= loops[l++].length)
                job.operands[i].values += rest % loops[l].length * loops[l].strides[i];
        }
        if (!kernels->elementwise[op](&job)) return false;
    }
    return true;
}
