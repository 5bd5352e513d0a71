/* Fits a result to the stored arrays that it continues. */
#include "codec/encoder.h"
#include "publish/fitting.h"
#include "script/coordinate.h"

#include <string.h>

static sm_status name_in_group(const sm_fitting *f, const char *beside, const char *last_part,
                               const char **name, sm_error *err)
{
    return sm_arena_print(f->graph->arena, name, err, "%.*s%s",
                          (int)(sm_last_part(beside) - beside), beside, last_part);
}

static sm_status is_stored(const sm_fitting *f, const char *name, bool *found, sm_error *err)
{
    const sm_entry *entry = f->entry;
    sm_place place = SM_PLACE_FREE;
    if (sm_output_exists(entry->resolved))
        SM_TRY(
            sm_sink_for(entry->format)->probe(entry->resolved, entry->format, name, &place, err));
    *found = place == SM_PLACE_ARRAY;
    return SM_OK;
}

/* Finds the axis in each member. Every array has it, and its group has its coordinate. */
static sm_status mark_members(const sm_fitting *f, sm_error *err)
{
    const sm_result *result = f->result;
    for (sm_member *m = result->members; m < result->members + result->member_count; m++) {
        sm_target *target = &m->target;
        for (int a = 0; a < target->ndim; a++)
            if (sm_same_text(target->dims[a], f->axis))
                target->growth = (sm_growth){SM_GROWTH_FIRST, .axis = a};
        if (m->role == SM_ROLE_COORDINATE) continue;
        const char *name, *shown = *target->name ? target->name : "/";
        if (!target->growth.kind)
            return sm_fail(err, SM_INVALID,
                           "%s: '%s' has no axis '%s' to append along; store it with another job",
                           f->where, shown, f->axis);
        SM_TRY(name_in_group(f, target->name, f->axis, &name, err));
        const sm_member *coordinate = sm_result_find(result, name);
        if (!coordinate || coordinate->target.ndim != 1)
            return sm_fail(
                err, SM_INVALID,
                "%s: the axis '%s' of '%s' has no coordinate, without which a second run "
                "would add the same values again; give it one, as assign_coords does",
                f->where, f->axis, shown);
        if (m->layout.chunks == SM_GRID_NONE)
            return sm_fail(err, SM_INVALID, "%s: an array needs chunks to grow; use chunks: auto",
                           m->layout.chunks_where);
    }
    return SM_OK;
}

static sm_status open_stored(const sm_fitting *f, sm_pairing *p, sm_error *err)
{
    sm_arena *arena = f->graph->arena;
    sm_handles *handles = &f->graph->reader->handles;
    const char *path = f->entry->resolved, *name = p->member->target.name;
    sm_description *stored = &p->stored;
    SM_TRY(sm_arena_print(arena, &p->shown, err, "%s", sm_show_array(f->entry->path, name).text));
    SM_TRY(p->member->role == SM_ROLE_COORDINATE
               ? sm_describe_label(handles, path, name, arena, stored, err)
               : sm_describe(handles, path, name, true, arena, stored, err));
    if (stored->info.borrowed)
        return sm_fail(err, SM_INVALID,
                       "%s has its values in other files, and cannot be appended to", p->shown);

    sm_series whole = {0}, *series;
    sm_view view;
    const char **paths = sm_arena_copy(arena, &path, sizeof path);
    if (!paths) return sm_fail_memory(err);
    SM_TRY(SM_NEW(arena, series, 1, err));
    SM_TRY(sm_series_begin(&whole, name, &stored->info, &stored->labels, &(sm_unpacking){0}, 1,
                           arena, err));
    whole.text_limit_bytes = f->graph->evaluation_bytes;
    SM_TRY(sm_view_of_one(&whole, paths, whole.variants, series, &view, err));
    view.unpacked = false;
    p->stored_values = sm_node_input(f->graph, &view);
    return sm_graph_check(f->graph, err);
}

static sm_phrase show_axes(int ndim, const char *const *dims, const uint64_t *shape)
{
    sm_phrase phrase = {"("};
    for (int a = 0; a < ndim; a++)
        sm_phrase_append(&phrase, "%s%s%s%llu", a ? ", " : "", dims[a] ? dims[a] : "",
                         dims[a] ? ": " : "", (unsigned long long)shape[a]);
    sm_phrase_append(&phrase, ")");
    return phrase;
}

/* The member's axis that is stored as axis `a`, or -1. The vertices of bounds go by any name. */
static int axis_stored_as(const sm_pairing *p, int a)
{
    const sm_target *target = &p->member->target;
    const char *dim = p->stored.labels.dims[a];
    if (sm_same_text(target->dims[a], dim)) return a;
    for (int own = 0; own < target->ndim; own++)
        if (sm_same_text(target->dims[own], dim)) return own;
    const bool label = p->member->role == SM_ROLE_COORDINATE;
    const bool nameless = !dim && (label || sm_is_stand_in_name(target->dims[a]));
    return nameless || (label && a == target->ndim - 1 && a != target->growth.axis) ? a : -1;
}

static void permute(uint64_t *lengths, int ndim, const int *order)
{
    uint64_t before[SM_MAX_DIMS];
    memcpy(before, lengths, sizeof before);
    for (int a = 0; a < ndim; a++) lengths[a] = before[order[a]];
}

/* Axes are matched by name, as xarray does it. */
static sm_status match_axes(const sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    sm_member *m = p->member;
    const sm_target own = m->target;
    const sm_array_info *info = &p->stored.info;
    int order[SM_MAX_DIMS];
    sm_axes used = 0;
    bool fits = info->ndim == own.ndim;
    for (int a = 0; fits && a < own.ndim; a++) {
        order[a] = axis_stored_as(p, a);
        fits = order[a] >= 0 && !sm_axes_has(used, order[a]) &&
               (order[a] == own.growth.axis || own.shape[order[a]] == info->shape[a]);
        if (fits) used |= sm_axis_bit(order[a]);
    }
    if (!fits)
        return sm_fail(
            err, SM_INVALID,
            "%s is %s, and this result is %s; they may differ only in the length of '%s'", p->shown,
            show_axes(info->ndim, p->stored.labels.dims, info->shape).text,
            show_axes(own.ndim, own.dims, own.shape).text, f->axis);
    for (int a = 0; a < own.ndim; a++) {
        m->target.dims[a] =
            p->stored.labels.dims[a] ? p->stored.labels.dims[a] : own.dims[order[a]];
        if (order[a] == own.growth.axis) m->target.growth.axis = a;
    }
    permute(m->target.shape, own.ndim, order);
    permute(m->layout.chunk, own.ndim, order);
    permute(m->layout.shard, own.ndim, order);
    m->node = sm_node_transpose(f->graph, m->node, own.ndim, order);
    m->target.growth.stored_length = info->shape[m->target.growth.axis];
    return sm_graph_check(f->graph, err);
}

static sm_status fail_layout(const sm_pairing *p, const char *where, const char *key,
                             const char *stored, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s: %s was made with %s: %s, which appending keeps; give the same, or leave %s "
                   "out",
                   where, p->shown, key, stored, key);
}

/* A length that was given for an array of these other axes may have been cut or rounded up. */
static sm_status check_layout(const sm_pairing *p, sm_error *err)
{
    const sm_layout_request *asked = &p->member->layout;
    const sm_target *t = &p->member->target;
    bool chunks = true, shards = asked->shards == SM_GRID_NONE || t->sharded;
    for (int a = 0; a < t->ndim; a++) {
        const bool clipped = a != t->growth.axis && t->chunk[a] == t->shape[a];
        chunks &= !asked->chunk[a] || asked->chunk[a] == t->chunk[a] ||
                  (clipped && asked->chunk[a] > t->chunk[a]);
        shards &= !asked->shard[a] || sm_round_up(asked->shard[a], t->chunk[a]) == t->shard[a];
    }
    if (!chunks)
        return fail_layout(p, asked->chunks_where, "chunks", sm_show_shape(t->ndim, t->chunk).text,
                           err);
    if (!shards)
        return fail_layout(p, asked->shards_where, "shards",
                           t->sharded ? sm_show_shape(t->ndim, t->shard).text : "none", err);
    const sm_phrase compressor = sm_show_compressor(&t->compressor);
    if (asked->compressor_where &&
        strcmp(compressor.text, sm_show_compressor(&asked->compressor).text) != 0)
        return fail_layout(p, asked->compressor_where, "compressor", compressor.text, err);
    return SM_OK;
}

/* Finds whether the stored array can grow, and so from where on it is written. */
static sm_status take_layout(const sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    const sm_entry *entry = f->entry;
    sm_member *m = p->member;
    sm_target *target = &m->target;
    sm_growth *growth = &target->growth;
    SM_TRY(sm_sink_for(entry->format)->adopt(entry->resolved, entry->format, target, err));
    if (m->role == SM_ROLE_ARRAY && !target->contiguous) SM_TRY(check_layout(p, err));
    if (growth->kind == SM_GROWTH_IN_PLACE) {
        growth->offset =
            growth->stored_length - growth->stored_length % target->shard[growth->axis];
    } else if (!target->contiguous) {
        m->layout.compressor = target->compressor;
        m->layout.chunks = SM_GRID_LIST;
        memcpy(m->layout.chunk, target->chunk, sizeof target->chunk);
    }
    return SM_OK;
}

/* Puts the stored values from the offset on before the member's. */
static sm_status join_stored(const sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    sm_member *m = p->member;
    const sm_growth *growth = &m->target.growth;
    const uint64_t kept = growth->stored_length - growth->offset;
    sm_pick picks[SM_MAX_DIMS];
    if (kept == 0) return SM_OK;
    for (int a = 0; a < m->target.ndim; a++) picks[a] = sm_pick_range(0, m->target.shape[a]);
    picks[growth->axis] = sm_pick_range(growth->offset, kept);
    const sm_node *parts[] = {sm_node_select(f->graph, p->stored_values, picks, 0), m->node};
    m->node = sm_node_join(f->graph, parts, 2, growth->axis);
    m->target.shape[growth->axis] += kept;
    return sm_graph_check(f->graph, err);
}

/* A coordinate is compared with those of other results by its view. */
static sm_status renew_view(const sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    sm_member *m = p->member;
    const sm_coordinate c = {m->target.name, m->view.series->role, m->target.attrs, .node = m->node,
                             .unpacking = &p->stored.unpacking},
                        parent = {.name = c.role == SM_SERIES_BOUNDS ? m->view.series[-1].name : "",
                                  .attrs = f->stored_parent};
    return sm_coordinate_view(f->graph, &c, c.role == SM_SERIES_BOUNDS ? &parent : NULL, &m->view,
                              &m->dropped, err);
}

static sm_status follow_coordinate(sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    const sm_continuation c = {f->graph,         p->member->node,         &p->stored,
                               p->stored_values, &p->stored.labels.attrs, p->shown};
    f->position = f->length;
    return f->context->purpose == SM_TO_VERIFY ? sm_continuation_find(&c, &f->position, err)
                                               : sm_continuation_check(&c, err);
}

static sm_status fit_member(sm_fitting *f, sm_member *m, sm_error *err)
{
    sm_growth *growth = &m->target.growth;
    const bool first = strcmp(m->target.name, f->coordinate) == 0;
    sm_pairing p = {.member = m};
    SM_TRY(open_stored(f, &p, err));
    SM_TRY(match_axes(f, &p, err));
    if (first) f->length = growth->stored_length;
    if (growth->stored_length != f->length)
        return sm_fail(err, SM_INVALID,
                       "%s has a length of %llu along '%s', but its coordinate has %llu", p.shown,
                       (unsigned long long)growth->stored_length, f->axis,
                       (unsigned long long)f->length);
    SM_TRY(sm_fit_values(f, &p, err));
    if (first) SM_TRY(follow_coordinate(f, &p, err));
    if (f->context->purpose == SM_TO_VERIFY) {
        growth->kind = SM_GROWTH_REWRITTEN; /* the stored chunks do not bind it */
        growth->offset = f->position;
    } else {
        SM_TRY(take_layout(f, &p, err));
        SM_TRY(join_stored(f, &p, err));
    }
    SM_TRY(sm_fit_attrs(f, &p, err));
    return m->role == SM_ROLE_COORDINATE ? renew_view(f, &p, err) : SM_OK;
}

/* The destination compares the coordinates of the other axes, if both sides have them. */
static sm_status match_other_coordinates(const sm_fitting *f, const sm_target *target,
                                         sm_error *err)
{
    for (int a = 0; a < target->ndim; a++) {
        const char *name;
        bool stored;
        SM_TRY(name_in_group(f, target->name, target->dims[a], &name, err));
        SM_TRY(is_stored(f, name, &stored, err));
        if (stored == (sm_result_find(f->result, name) != NULL)) continue;
        if (a == target->growth.axis)
            return sm_fail(err, SM_INVALID,
                           "%s has no coordinate '%s', so nothing shows where this result belongs; "
                           "copy its arrays with a job that gives them one, as assign_coords does",
                           f->entry->path, name);
        return sm_fail(err, SM_INVALID,
                       "%s has %s coordinate '%s', and this result has %s, so they cannot be shown "
                       "to fit; %s",
                       f->entry->path, stored ? "the" : "no", name, stored ? "none" : "one",
                       stored ? "give it that, as assign_coords does"
                              : "leave it out, as drop_vars does");
    }
    return SM_OK;
}

/* Whether all of the result's arrays in the group are there to be continued. */
static sm_status is_begun(const sm_fitting *f, bool *begun, sm_error *err)
{
    const sm_member *members = f->result->members, *end = members + f->result->member_count;
    *begun = true;
    for (const sm_member *m = members; *begun && m < end; m++)
        if (m->role != SM_ROLE_COORDINATE && sm_same_group(m->target.name, f->coordinate))
            SM_TRY(is_stored(f, m->target.name, begun, err));
    for (const sm_member *m = members; *begun && m < end; m++)
        if (m->role != SM_ROLE_COORDINATE && sm_same_group(m->target.name, f->coordinate))
            SM_TRY(match_other_coordinates(f, &m->target, err));
    return SM_OK;
}

/* A coordinate that the stored values lack is not made for the new ones alone. Nor is the name of
 * the one file that they come from. Such a member loses its node. */
static sm_status fit_group(sm_fitting *f, sm_member *coordinate, sm_error *err)
{
    sm_member *members = f->result->members, *end = members + f->result->member_count;
    bool found;
    f->coordinate = coordinate->target.name;
    SM_TRY(is_begun(f, &found, err));
    if (!found) {
        const sm_phrase shown = sm_show_array(f->entry->path, f->coordinate);
        return sm_continuation_check(&(sm_continuation){f->graph, coordinate->node,
                                                        .attrs = &coordinate->target.attrs,
                                                        .shown = shown.text},
                                     err);
    }
    SM_TRY(fit_member(f, coordinate, err));
    const sm_fitting of_axis = *f;
    for (sm_member *m = members; m < end; m++) {
        if (m == coordinate) *f = of_axis; /* for its bounds */
        if (m == coordinate || !sm_same_group(m->target.name, f->coordinate)) continue;
        SM_TRY(is_stored(f, m->target.name, &found, err));
        if (!found)
            sm_warn(&f->context->notes, "the coordinate '%s' is left out, as %s does not have it",
                    m->target.name, f->entry->path);
        if (!found || (m->own && m->target.ndim == 0)) m->node = NULL;
        m->own = false;
        if (found && m->target.growth.kind) SM_TRY(fit_member(f, m, err));
    }
    return SM_OK;
}

static sm_status fit_groups(sm_fitting *f, sm_error *err)
{
    sm_result *result = f->result;
    sm_status rc = SM_OK;
    for (sm_member *m = result->members; rc == SM_OK && m < result->members + result->member_count;
         m++)
        if (sm_same_text(sm_last_part(m->target.name), f->axis)) rc = fit_group(f, m, err);
    size_t kept = 0;
    for (size_t i = 0; i < result->member_count; i++)
        if (result->members[i].node) result->members[kept++] = result->members[i];
    result->member_count = kept;
    return rc;
}

sm_status sm_append_fit(sm_context *context, const sm_entry *entry, sm_result *result,
                        sm_error *err)
{
    const sm_output_spec *output = &context->spec.output;
    sm_fitting f = {context,       entry,          result,
                    result->graph, output->append, .where = output->append_where};
    result->graph->where = f.where;
    SM_TRY(mark_members(&f, err));
    if (entry->published) return SM_OK;
    const sm_status rc = fit_groups(&f, err);
    if (rc != SM_INVALID || context->purpose == SM_TO_RUN || result->graph->status != SM_OK)
        return rc;
    if (context->purpose == SM_TO_VERIFY) return err->code = SM_FAILED;

    /* A plan only warns of what may be put right before the run. It shows the new part alone. */
    sm_warn(&context->notes, "a run would be refused: %s", err->message);
    SM_TRY(sm_result_make(result, &context->notes, err));
    SM_TRY(mark_members(&f, err));
    for (sm_member *m = result->members; m < result->members + result->member_count; m++)
        if (m->target.growth.kind) m->target.growth.kind = SM_GROWTH_REWRITTEN;
    return SM_OK;
}
