#include "stats/cell.h"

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
