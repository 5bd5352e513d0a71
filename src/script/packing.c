#include "script/packing.h"

#include <math.h>

#define TIME_SLACK 1e-6

typedef struct {
    sm_graph *graph;
    sm_type type;
    const sm_unpacking *u;
    sm_packing_care care;
    const char *too_large, *too_fine, *unmarked, *marked; /* why a value cannot be stored */
} packing;

static const sm_node *with(const packing *p, sm_op op, const sm_node *x, double y)
{
    return sm_node_binary(p->graph, op, x, sm_node_real(p->graph, y));
}

static const sm_node *forbid(const packing *p, const sm_node *condition, const sm_node *x,
                             const char *message)
{
    return sm_node_require(p->graph, with(p, SM_OP_EQUAL, condition, 0), x, message);
}

/* Is false for NaN. */
static const sm_node *exceeds(const packing *p, const sm_node *x, double limit)
{
    return sm_node_binary(p->graph, SM_OP_LESS, sm_node_real(p->graph, limit), x);
}

static const sm_node *check_rounding(const packing *p, const sm_node *x, const sm_node *rounded)
{
    sm_graph *graph = p->graph;
    const bool exact = p->care == SM_PACK_VALUES && !p->u->packed && !sm_type_is_float(p->type);
    if (!exact && p->care != SM_PACK_TIMES) return rounded;
    const sm_node *error = sm_node_unary(graph, SM_OP_ABS, sm_node_subtract(graph, x, rounded));
    return forbid(p, exceeds(p, error, exact ? 0 : TIME_SLACK), rounded, p->too_fine);
}

static const sm_node *equals(const packing *p, const sm_node *x, const sm_node *y)
{
    if (!x || x->type == SM_FLOAT64) return sm_node_binary(p->graph, SM_OP_EQUAL, x, y);
    return with(p, SM_OP_EQUAL, sm_node_binary(p->graph, SM_OP_BIT_XOR, x, y), 0);
}

/* `x` is float64 or of 64 bits, as the marks become too. */
static const sm_node *mark_missing(const packing *p, const sm_node *x, const sm_node *missing)
{
    sm_graph *graph = p->graph;
    const sm_node *mark = p->u->not_a_time ? sm_node_integer(graph, SM_NO_TIME) : NULL;
    for (uint32_t m = p->u->missing_count; x && m-- > 0;) {
        mark = sm_node_cast(graph, sm_node_constant(graph, p->type, 0, NULL, &p->u->missing[m]),
                            x->type);
        if (p->care == SM_PACK_ROUNDED) continue;
        x = forbid(p, sm_node_binary(graph, SM_OP_LESS, missing, equals(p, x, mark)), x, p->marked);
    }
    if (mark) return sm_node_where(graph, missing, mark, x);
    return sm_type_is_float(p->type) ? x : forbid(p, missing, x, p->unmarked);
}

static const sm_node *to_float(const packing *p, const sm_node *x)
{
    sm_graph *graph = p->graph;
    if (p->type != SM_FLOAT64) {
        const sm_node *rounded = sm_node_cast(graph, x, p->type);
        const sm_node *finite[] = {
            with(p, SM_OP_LESS, sm_node_unary(graph, SM_OP_ABS, x), INFINITY),
            with(p, SM_OP_LESS, sm_node_unary(graph, SM_OP_ABS, rounded), INFINITY)};
        x = sm_node_require(graph, equals(p, finite[0], finite[1]), check_rounding(p, x, rounded),
                            p->too_large);
    }
    return mark_missing(p, x, sm_node_binary(graph, SM_OP_NOT_EQUAL, x, x));
}

/* Integers of 64 bits never pass through float64, which would round times in nanoseconds. */
static const sm_node *to_integer(const packing *p, const sm_node *x, bool times)
{
    sm_graph *graph = p->graph;
    const sm_type read_as = p->u->as ? (sm_type)p->u->as : p->type;
    const double span = p->type == SM_BOOL ? 2 : ldexp(1, 8 * (int)sm_type_bytes(p->type)),
                 least = sm_type_kind(read_as) == 'i' ? -span / 2 : 0;
    const sm_node *missing = sm_node_real(graph, 0);
    if (x->type == SM_FLOAT64) {
        missing = sm_node_binary(graph, SM_OP_NOT_EQUAL, x, x);
        x = check_rounding(p, x, sm_node_unary(graph, SM_OP_RINT, x));
    } else if (times && x->type == SM_INT64) {
        missing = equals(p, x, sm_node_integer(graph, SM_NO_TIME));
    }
    x = sm_node_where(graph, missing, sm_node_real(graph, 0), x);
    x = forbid(p, with(p, SM_OP_LESS, x, least), x, p->too_large);
    x = forbid(p, exceeds(p, x, least + span - 1), x, p->too_large);
    if (p->u->as && sm_type_bytes(p->type) < 8) { /* the same bits, with the other sign */
        const double low = sm_type_kind(p->type) == 'i' ? -span / 2 : 0;
        x = with(p, SM_OP_ADD, with(p, SM_OP_REMAINDER, with(p, SM_OP_SUBTRACT, x, low), span),
                 low);
    }
    return mark_missing(p, sm_node_cast(graph, x, p->type == SM_UINT64 ? SM_UINT64 : SM_INT64),
                        missing);
}

static sm_status word_messages(packing *p, const char *name, sm_error *err)
{
    sm_arena *arena = p->graph->arena;
    const char *type = sm_type_name(p->type), *noun = p->care == SM_PACK_TIMES ? "time" : "value";
    SM_TRY(sm_arena_print(arena, &p->too_large, err,
                          "%s has a %s beyond what its stored %s%s holds", name, noun, type,
                          p->u->packed ? ", with its packing," : ""));
    SM_TRY(sm_arena_print(
        arena, &p->too_fine, err, "%s has a %s that its stored %s cannot hold %s", name, noun, type,
        p->care == SM_PACK_TIMES ? "in the stored units"
                                 : "exactly; set output.dtype to that type to round it"));
    SM_TRY(sm_arena_print(arena, &p->unmarked, err,
                          "%s has NaN or a missing value, and its stored %s has no _FillValue",
                          name, type));
    return sm_arena_print(arena, &p->marked, err,
                          "%s has a %s that would be stored as its mark for missing values", name,
                          noun);
}

sm_status sm_node_pack(sm_graph *graph, const sm_node **x, sm_type type,
                       const sm_unpacking *unpacking, sm_packing_care care, const char *name,
                       sm_error *err)
{
    packing p = {graph, type, unpacking, .care = care};
    SM_TRY(sm_graph_check(graph, err));
    const sm_node *node = *x;
    if (type <= SM_FLOAT64 && (node->type != type || !sm_unpacking_is_plain(unpacking))) {
        const bool floats = sm_type_is_float(type);
        const bool words = node->type == SM_INT64 || node->type == SM_UINT64;
        SM_TRY(word_messages(&p, name, err));
        if (care == SM_PACK_TIMES && node->type == SM_INT64 && (floats || unpacking->packed))
            node = sm_node_where(graph, equals(&p, node, sm_node_integer(graph, SM_NO_TIME)),
                                 sm_node_real(graph, NAN), sm_node_cast(graph, node, SM_FLOAT64));
        if (floats || !words) node = sm_node_cast(graph, node, SM_FLOAT64);
        if (unpacking->packed)
            node = with(&p, SM_OP_DIVIDE, with(&p, SM_OP_SUBTRACT, node, unpacking->offset),
                        unpacking->scale);
        if (node) node = floats ? to_float(&p, node) : to_integer(&p, node, care == SM_PACK_TIMES);
    }
    *x = sm_node_cast(graph, node, type);
    return sm_graph_check(graph, err);
}
