#include "script/member_coordinates.h"

#include "catalog/describe.h"
#include "script/coordinate.h"

#include <string.h>

/* A name that coordinates ask for in a group, with the one that gets it. */
typedef struct {
    const char *name;
    sm_coordinate coordinate;
    const sm_stored_variable *of;
    bool left_out;
} claim;

typedef struct {
    sm_result *result;
    const sm_stored_variable *stored;
    size_t count;
    sm_notes *notes;
    claim *claims;
    size_t claim_count;
} gathering;

static sm_status fail_dimension(const sm_stored_variable *a, const sm_stored_variable *b,
                                const char *dim, const char *how, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s: '%s' %s and '%s' %s disagree about the dimension '%s', as %s; give one a "
                   "dataset in another group, such as arrays: {%s: {dataset: other/%s}}",
                   b->where, a->name, sm_show_variable(&a->variable).text, b->name,
                   sm_show_variable(&b->variable).text, dim, how, b->name, b->name);
}

/* A dimension has one length in a group, and an array of its name is taken for its coordinate. */
static sm_status check_dimensions(const gathering *g, sm_error *err)
{
    for (const sm_stored_variable *a = g->stored; a < g->stored + g->count; a++) {
        for (const sm_stored_variable *b = g->stored; b < g->stored + g->count; b++) {
            const sm_variable *x = &a->variable, *y = &b->variable;
            const bool arrays = a != b && a->role == SM_ROLE_ARRAY && b->role == SM_ROLE_ARRAY;
            for (int i = 0; arrays && sm_same_group(a->dataset, b->dataset) && i < x->node->ndim;
                 i++) {
                const int at = sm_variable_axis(y, x->dims[i]);
                if (at >= 0 && y->node->shape[at] != x->node->shape[i])
                    return fail_dimension(a, b, x->dims[i], "their lengths differ", err);
                if (sm_same_text(sm_last_part(b->dataset), x->dims[i]) &&
                    (at != 0 || y->node->ndim != 1))
                    return fail_dimension(a, b, x->dims[i], "the second has its name", err);
            }
        }
    }
    return SM_OK;
}

static sm_status name_in_group(const gathering *g, const sm_stored_variable *of,
                               const sm_coordinate *c, const char **name, sm_error *err)
{
    const int group = (int)(sm_last_part(of->dataset) - of->dataset);
    sm_arena *arena = g->result->graph->arena;
    return c->name ? sm_arena_print(arena, name, err, "%.*s%s", group, of->dataset, c->name)
                   : sm_arena_print(arena, name, err, "%.*s%s_%s", group, of->dataset, of->stem,
                                    c->provenance);
}

static claim *find_claim(const gathering *g, const char *name)
{
    for (size_t i = 0; i < g->claim_count; i++)
        if (strcmp(g->claims[i].name, name) == 0) return &g->claims[i];
    return NULL;
}

/* Axes are matched by name, so the two may have them in different orders. */
static sm_status compare_claims(sm_graph *graph, const claim *later, const claim *first,
                                sm_difference *difference, sm_error *err)
{
    const sm_variable *x = &later->of->variable, *frame = &first->of->variable;
    sm_coordinate c = later->coordinate;
    sm_mapping mapping[SM_MAX_DIMS];
    sm_axes left = first->coordinate.axes;
    *difference = (sm_difference){true, {"other axes"}};
    for (int a = 0; a < x->node->ndim; a++) {
        if (!sm_axes_has(c.axes, a)) continue;
        int at = 0;
        while (at < frame->node->ndim &&
               !(sm_axes_has(left, at) && sm_same_text(frame->dims[at], x->dims[a])))
            at++;
        if (at == frame->node->ndim || frame->node->shape[at] != x->node->shape[a]) return SM_OK;
        left &= ~sm_axis_bit(at);
        mapping[a] = (sm_mapping){at, sm_pick_range(0, x->node->shape[a])};
    }
    if (left) return SM_OK;
    SM_TRY(sm_coordinate_move(graph, &c, mapping, frame->node->shape, 0, err));
    return sm_coordinate_compare(graph, &c, &first->coordinate, difference, err);
}

/* Arithmetic between groups and their result repeats the scalar coordinates. */
static bool repeats_scalar(const sm_coordinate *c, const sm_coordinate *scalar)
{
    const sm_node *node = c->node;
    return !scalar->axes && scalar->node->ndim == 0 && node->kind == SM_NODE_VIEW &&
           node->inputs[0] == scalar->node;
}

/* A reader gives a coordinate to every array that has its axes. So of two that differ, neither can
 * stay, unless one is that of a dimension. */
static sm_status settle(const gathering *g, claim *first, const claim *later, sm_error *err)
{
    sm_difference difference;
    if (first->left_out) return SM_OK;
    const bool first_stays = sm_coordinate_is_dimension(&first->coordinate, &first->of->variable),
               later_stays = sm_coordinate_is_dimension(&later->coordinate, &later->of->variable);
    if (!later_stays && repeats_scalar(&later->coordinate, &first->coordinate)) return SM_OK;
    if (!first_stays && repeats_scalar(&first->coordinate, &later->coordinate)) {
        *first = *later;
        return SM_OK;
    }
    SM_TRY(compare_claims(g->result->graph, later, first, &difference, err));
    if (!difference.found) return SM_OK;

    const bool first_files = sm_coordinate_names_files(&first->coordinate),
               later_files = sm_coordinate_names_files(&later->coordinate);
    if (first_stays && later_stays && !first_files && !later_files) {
        sm_phrase how = {"the second's coordinate has "};
        sm_phrase_append(&how, "%s", difference.what.text);
        return fail_dimension(first->of, later->of, first->coordinate.name, how.text, err);
    }
    if (!first_stays && !later_stays) {
        sm_warn(g->notes, "the coordinate '%s' is left out, as '%s' and '%s' differ in it",
                first->name, first->of->name, later->of->name);
        first->left_out = true;
        return SM_OK;
    }
    const bool replaced = !first_stays || (later_stays && !later_files);
    sm_warn(g->notes, "the coordinate '%s' of '%s' is left out, as '%s' has another", first->name,
            (replaced ? first : later)->of->name, (replaced ? later : first)->of->name);
    if (replaced) *first = *later;
    return SM_OK;
}

static sm_status gather_claims(gathering *g, sm_error *err)
{
    for (const sm_stored_variable *of = g->stored; of < g->stored + g->count; of++) {
        for (size_t i = 0; i < of->variable.coordinate_count; i++) {
            claim wanted = {.coordinate = of->variable.coordinates[i], .of = of};
            if (!*of->dataset) {
                if (!wanted.coordinate.provenance)
                    sm_warn(g->notes, "coordinates are left out, as an array at the root of a "
                                      "store has nothing beside it");
                continue;
            }
            SM_TRY(name_in_group(g, of, &wanted.coordinate, &wanted.name, err));
            claim *first = find_claim(g, wanted.name);
            if (first && first->left_out &&
                sm_coordinate_is_dimension(&wanted.coordinate, &of->variable)) {
                *first = wanted;
            } else if (first) {
                SM_TRY(settle(g, first, &wanted, err));
            } else {
                SM_TRY(SM_PUSH(g->result->graph->arena, g->claims, g->claim_count, err));
                g->claims[g->claim_count - 1] = wanted;
            }
        }
    }
    return SM_OK;
}

static bool has_other_length(const sm_target *target, const char *dim, uint64_t length)
{
    for (int a = 0; a < target->ndim; a++)
        if (sm_same_text(target->dims[a], dim) && target->shape[a] != length) return true;
    return false;
}

/* Why the newest member cannot be in its group, or NULL. A dimension's name is for its own
 * coordinate. Zarr also allows one that has it further back. */
static const char *find_obstacle(const gathering *g, const sm_coordinate *c)
{
    const sm_result *result = g->result;
    const sm_target *target = &result->members[result->member_count - 1].target;
    const char *name = sm_last_part(target->name);
    const uint64_t own_length = c->own_dim ? target->shape[target->ndim - 1] : 0;
    bool may_share_name = sm_target_is_axis(target);
    for (int a = 0; a < target->ndim && sm_format_is_zarr(result->format); a++)
        may_share_name |= sm_same_text(target->dims[a], name);

    for (const sm_stored_variable *s = g->stored; s < g->stored + g->count; s++) {
        if (!sm_same_group(s->dataset, target->name)) continue;
        const int own = sm_variable_axis(&s->variable, c->own_dim);
        if (!may_share_name && sm_variable_axis(&s->variable, name) >= 0)
            return "a dimension has its name";
        if (strcmp(s->dataset, target->name) == 0) return "a result has its name";
        if (own >= 0 && s->variable.node->shape[own] != own_length)
            return "its last dimension has another length in the group";
    }
    for (const sm_member *m = result->members; &m->target != target; m++) {
        if (strcmp(m->target.name, target->name) == 0) return "another has its name";
        if (sm_same_group(m->target.name, target->name) &&
            has_other_length(&m->target, c->own_dim, own_length))
            return "its last dimension has another length in the group";
    }
    return NULL;
}

sm_status sm_result_add(sm_result *result, sm_role role, const char *name, const sm_variable *x,
                        sm_axes axes, sm_member **member, sm_error *err)
{
    SM_TRY(SM_PUSH(result->graph->arena, result->members, result->member_count, err));
    *member = &result->members[result->member_count - 1];
    **member = (sm_member){.role = role, .target.name = name};
    sm_target *target = &(*member)->target;
    for (int a = 0; a < x->node->ndim; a++) {
        if (!sm_axes_has(axes, a)) continue;
        target->shape[target->ndim] = x->node->shape[a];
        target->dims[target->ndim++] = x->dims[a];
        target->named |= !sm_is_stand_in_name(x->dims[a]);
    }
    return SM_OK;
}

/* Adds a claim's coordinate or its bounds, unless something is in the way. */
static sm_status add_coordinate(const gathering *g, const claim *wanted, const sm_coordinate *c,
                                bool *added, sm_error *err)
{
    sm_result *result = g->result;
    const sm_output_spec *output = &result->spec->output;
    const char *name;
    sm_member *m;
    SM_TRY(name_in_group(g, wanted->of, c, &name, err));
    SM_TRY(
        sm_result_add(result, SM_ROLE_COORDINATE, name, &wanted->of->variable, c->axes, &m, err));
    sm_target *target = &m->target;
    if (c->own_dim) {
        target->shape[target->ndim] = c->node->shape[target->ndim];
        target->dims[target->ndim++] = c->own_dim;
        target->named |= !sm_is_stand_in_name(c->own_dim);
    }
    const bool held = sm_format_holds(result->format, c->node->type);
    const char *obstacle = find_obstacle(g, c);
    if (!held)
        sm_warn(g->notes, "the coordinate '%s' is left out, as netCDF has no %s", name,
                sm_type_name(c->node->type));
    else if (obstacle)
        sm_warn(g->notes, "the coordinate '%s' is left out, as %s", name, obstacle);
    *added = held && !obstacle;
    result->member_count -= !*added;
    if (!*added) return SM_OK;

    m->node = c->node;
    m->own = !c->name;
    m->layout = sm_layout_default(result, output->compressor, output->compressor_where);
    target->type = c->node->type;
    target->text_bytes = c->text_bytes;
    SM_TRY(sm_attrs_after(&c->attrs, SM_COPIED, NULL, result->graph->arena, &target->attrs, err));
    const sm_status rc =
        sm_coordinate_view(result->graph, c, c == &wanted->coordinate ? NULL : &wanted->coordinate,
                           &m->view, &m->dropped, err);
    if (rc == SM_INVALID && result->graph->status == SM_OK)
        sm_error_prefix(err, "%s", wanted->of->where);
    return rc;
}

static sm_status add_claim(const gathering *g, claim *wanted, sm_error *err)
{
    const sm_coordinate *c = &wanted->coordinate;
    bool added = false, bounded;
    if (!wanted->left_out) SM_TRY(add_coordinate(g, wanted, c, &added, err));
    wanted->left_out = !added;
    if (!added || !c->bounds) return SM_OK;
    SM_TRY(add_coordinate(g, wanted, c->bounds, &bounded, err));
    if (bounded) return SM_OK;
    sm_attrs *attrs = &g->result->members[g->result->member_count - 1].target.attrs;
    sm_attrs_remove(attrs, "bounds");
    sm_attrs_remove(attrs, "climatology");
    return SM_OK;
}

/* Sets the attribute `coordinates`. Lines can lose a projection, or the attribute that names it. */
static sm_status list_coordinates(const gathering *g, const sm_stored_variable *of, sm_attrs *attrs,
                                  sm_error *err)
{
    sm_arena *arena = g->result->graph->arena;
    const char *list = "", *projection = NULL;
    for (size_t i = 0; *of->dataset && i < of->variable.coordinate_count; i++) {
        const char *name;
        SM_TRY(name_in_group(g, of, &of->variable.coordinates[i], &name, err));
        const claim *kept = find_claim(g, name);
        const sm_coordinate *c = &kept->coordinate;
        name = sm_last_part(name);
        if (kept->left_out) continue;
        if (c->role == SM_SERIES_MAPPING && !projection) projection = name;
        const char *first_dim =
            c->axes ? kept->of->variable.dims[__builtin_ctz(c->axes)] : c->own_dim;
        if (c->role == SM_SERIES_COORDINATE && !sm_same_text(first_dim, name) && !strchr(name, ' '))
            SM_TRY(sm_arena_print(arena, &list, err, "%s%s%s", list, *list ? " " : "", name));
    }
    if (*list) SM_TRY(sm_attrs_put_text(attrs, arena, "coordinates", list, err));
    if (!g->result->spec->compute.where) return SM_OK;
    if (!projection) sm_attrs_remove(attrs, "grid_mapping");
    return projection && !sm_attrs_find(attrs, "grid_mapping")
               ? sm_attrs_put_text(attrs, arena, "grid_mapping", projection, err)
               : SM_OK;
}

sm_status sm_result_add_coordinates(sm_result *result, const sm_stored_variable *stored,
                                    size_t count, sm_attrs *attrs, sm_notes *notes, sm_error *err)
{
    gathering g = {.result = result, .stored = stored, .count = count, .notes = notes};
    SM_TRY(check_dimensions(&g, err));
    SM_TRY(gather_claims(&g, err));
    for (size_t i = 0; i < g.claim_count; i++) SM_TRY(add_claim(&g, &g.claims[i], err));
    for (size_t i = 0; i < count; i++) SM_TRY(list_coordinates(&g, &stored[i], &attrs[i], err));
    return SM_OK;
}
