#include "kernel/copy.h"

#include "base/checked.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* A processor does not see where the next of some short runs is, so it is told that many ahead. */
enum { SHORT_RUN_BYTES = 2048, AHEAD = 4 };

typedef struct {
    int64_t count, to, from; /* a loop, and its strides in bytes */
} loop;

/* Loops from the innermost outward. There are always two, if only of one round. */
typedef struct {
    int depth;
    loop loops[SM_MAX_DIMS + 2];
    unsigned char *to;
    const unsigned char *from;
} nest;

static void add_loop(nest *n, loop next)
{
    int at = n->depth++;
    for (; at > 0 && llabs(n->loops[at - 1].to) > llabs(next.to); at--)
        n->loops[at] = n->loops[at - 1];
    n->loops[at] = next;
}

/* Orders the loops so that the destination is written in sequence, and joins those that can be. */
static void make_nest(nest *n, const sm_slab *to, const sm_slab *from)
{
    n->depth = 0;
    n->to = to->data;
    n->from = from->data;
    for (int a = 0; a < to->box.ndim; a++)
        if (to->box.count[a] > 1)
            add_loop(n, (loop){(int64_t)to->box.count[a], to->strides[a], from->strides[a]});

    int kept = 0;
    for (int i = 0; i < n->depth; i++) {
        loop *inner = &n->loops[kept ? kept - 1 : 0];
        const loop next = n->loops[i];
        if (kept && next.to == inner->to * inner->count && next.from == inner->from * inner->count)
            inner->count *= next.count;
        else
            n->loops[kept++] = next;
    }
    const loop once = {1, (int64_t)sm_type_bytes(to->type), (int64_t)sm_type_bytes(from->type)};
    for (n->depth = kept; n->depth < 2;) n->loops[n->depth++] = once;
}

/* Moves to the next round of the loops from `first` outward; false after the last. */
static bool advance(nest *n, int first, int64_t *rounds)
{
    for (int i = first; i < n->depth; i++) {
        const loop *l = &n->loops[i];
        const int64_t step = ++rounds[i] < l->count ? 1 : 1 - l->count;
        n->to += step * l->to;
        n->from += step * l->from;
        if (step == 1) return true;
        rounds[i] = 0;
    }
    return false;
}

static inline __attribute__((always_inline)) void
copy_items(unsigned char *to, const unsigned char *from, loop inner, loop outer, size_t bytes)
{
    for (int64_t i = 0; i < outer.count; i++)
        for (int64_t j = 0; j < inner.count; j++)
            memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from, bytes);
}

static void copy_plane(unsigned char *to, const unsigned char *from, loop inner, loop outer,
                       size_t bytes)
{
    switch (bytes) { /* a constant size makes each memcpy a move or two */
    case 1: copy_items(to, from, inner, outer, 1); break;
    case 2: copy_items(to, from, inner, outer, 2); break;
    case 3: copy_items(to, from, inner, outer, 3); break;
    case 4: copy_items(to, from, inner, outer, 4); break;
    case 8: copy_items(to, from, inner, outer, 8); break;
    case 16: copy_items(to, from, inner, outer, 16); break;
    case 32: copy_items(to, from, inner, outer, 32); break;
    case 64: copy_items(to, from, inner, outer, 64); break;
    default: copy_items(to, from, inner, outer, bytes);
    }
}

static loop loop_of(loop whole, int64_t count)
{
    return (loop){count < whole.count ? count : whole.count, whole.to, whole.from};
}

/* A block whose destination runs along `inner` and whose source runs along `outer`. */
static void cross_block(const sm_kernels *kernels, unsigned char *to, const unsigned char *from,
                        loop inner, loop outer, size_t bytes)
{
    const bool dense = inner.to == (int64_t)bytes && outer.from == (int64_t)bytes;
    const bool squares = dense && (bytes == 4 || bytes == 8);
    const int64_t width = squares ? inner.count / 8 * 8 : 0,
                  height = squares ? outer.count / 8 * 8 : 0;
    for (int64_t i = 0; i < height; i += 8)
        for (int64_t j = 0; j < width; j += 8)
            (bytes == 4 ? kernels->transpose4
                        : kernels->transpose8)(to + i * outer.to + j * inner.to, outer.to,
                                               from + i * outer.from + j * inner.from, inner.from);
    if (width < inner.count)
        copy_plane(to + width * inner.to, from + width * inner.from, loop_of(outer, height),
                   loop_of(inner, inner.count - width), bytes);
    if (height < outer.count)
        copy_plane(to + height * outer.to, from + height * outer.from, inner,
                   loop_of(outer, outer.count - height), bytes);
}

static void cross_plane(const sm_kernels *kernels, const nest *n, size_t bytes)
{
    enum { SIDE = 32 }; /* both sides of a block stay in the first-level cache */
    const loop inner = n->loops[0], outer = n->loops[1];
    for (int64_t i = 0; i < outer.count; i += SIDE)
        for (int64_t j = 0; j < inner.count; j += SIDE)
            cross_block(kernels, n->to + i * outer.to + j * inner.to,
                        n->from + i * outer.from + j * inner.from,
                        loop_of(loop_of(inner, inner.count - j), SIDE),
                        loop_of(loop_of(outer, outer.count - i), SIDE), bytes);
}

/* If the source runs along another loop than the innermost, makes that one the second. */
static bool find_crossing(nest *n)
{
    int best = 0;
    for (int i = 1; i < n->depth; i++)
        if (n->loops[i].count > 1 && llabs(n->loops[i].from) < llabs(n->loops[best].from)) best = i;
    const loop along = n->loops[best];
    for (int i = best; i > 1; i--) n->loops[i] = n->loops[i - 1];
    if (best) n->loops[1] = along;
    return best != 0;
}

void sm_copy(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from)
{
    if (sm_box_volume(&to->box) == 0) return;
    nest n;
    make_nest(&n, to, from);
    size_t bytes = sm_type_bytes(to->type);
    if (n.loops[0].to == (int64_t)bytes && n.loops[0].from == (int64_t)bytes) {
        bytes *= (size_t)n.loops[0].count; /* a run is one large item */
        memmove(n.loops, n.loops + 1, (size_t)(n.depth - 1) * sizeof *n.loops);
        n.loops[n.depth - 1] = (loop){1, 0, 0};
    }
    const bool crossing = bytes < 64 && find_crossing(&n);
    int64_t rounds[SM_MAX_DIMS + 2] = {0};
    do {
        if (crossing)
            cross_plane(kernels, &n, bytes);
        else
            copy_plane(n.to, n.from, n.loops[0], n.loops[1], bytes);
    } while (advance(&n, 2, rounds));
}

/* Gathers pieces into dense buffers for the step, and scatters what it makes. */
static bool step_through_buffers(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from,
                                 sm_copy_step *step, void *user)
{
    alignas(64) unsigned char before[SM_COPY_RUN * SM_MAX_ITEM_BYTES], after[sizeof before];
    sm_slab source = *from;
    source.box = to->box;
    sm_box shape = to->box;
    sm_shape_shrink(shape.ndim, shape.count, sm_axes_all(shape.ndim), SM_COPY_RUN);
    const uint64_t pieces = sm_grid_count(&to->box, shape.count);
    for (uint64_t p = 0; p < pieces; p++) {
        const sm_box piece = sm_grid_piece(&to->box, shape.count, p);
        const sm_slab in = sm_slab_part(&source, &piece), out = sm_slab_part(to, &piece);
        const sm_slab gathered = sm_slab_in(before, from->type, &piece, piece.count);
        const sm_slab made = sm_slab_in(after, to->type, &piece, piece.count);
        sm_copy(kernels, &gathered, &in);
        if (!step(user, after, before, sm_box_volume(&piece))) return false;
        sm_copy(kernels, &out, &made);
    }
    return true;
}

bool sm_copy_through(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from,
                     sm_copy_step *step, void *user)
{
    if (sm_box_volume(&to->box) == 0) return true;
    nest n;
    make_nest(&n, to, from);
    const loop run = n.loops[0];
    if (run.to != (int64_t)sm_type_bytes(to->type) ||
        run.from != (int64_t)sm_type_bytes(from->type) || (run.count < 8 && n.loops[1].count > 1))
        return step_through_buffers(kernels, to, from, step, user);

    int64_t rounds[SM_MAX_DIMS + 2] = {0};
    const int64_t short_bytes = run.count * run.from <= SHORT_RUN_BYTES ? run.count * run.from : 0;
    do {
        for (int64_t at = 0; at < short_bytes && rounds[1] + AHEAD < n.loops[1].count; at += 64)
            __builtin_prefetch(n.from + AHEAD * n.loops[1].from + at, 0, 2);
        for (int64_t i = 0; i < run.count; i += SM_COPY_RUN)
            if (!step(user, n.to + i * run.to, n.from + i * run.from,
                      sm_min(SM_COPY_RUN, (uint64_t)(run.count - i))))
                return false;
    } while (advance(&n, 1, rounds));
    return true;
}
