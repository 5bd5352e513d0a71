/* What appended values mean: they take the stored type, packing, units and attributes. */
#include "labels/calendar.h"
#include "labels/missing.h"
#include "publish/fitting.h"
#include "publish/stored.h"
#include "script/input.h"
#include "script/packing.h"

#include <string.h>

static sm_status find_retiming(sm_fitting *f, const sm_pairing *p, bool *times,
                               sm_retiming *retiming, sm_error *err)
{
    const sm_member *m = p->member;
    sm_attrs own = m->target.attrs, stored = p->stored.labels.attrs;
    sm_attr rooms[2][2];
    if (m->role == SM_ROLE_COORDINATE && m->view.series->role == SM_SERIES_BOUNDS) {
        own = sm_measure_of(&own, &f->parent, rooms[0]);
        stored = sm_measure_of(&stored, &f->stored_parent, rooms[1]);
    } else {
        f->parent = own;
        f->stored_parent = stored;
    }
    const char *units = sm_attrs_text(&stored, "units");
    *times =
        sm_units_are_time(units) || (sm_units_are_span(units) && m->role == SM_ROLE_COORDINATE);
    sm_phrase what;
    if (!sm_differs_in_units(&own, &stored, retiming, &what)) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s cannot take this result, which has %s; convert it first",
                   p->shown, what.text);
}

static bool is_valid_range(const char *name)
{
    return strcmp(name, "valid_range") == 0 || strcmp(name, "valid_min") == 0 ||
           strcmp(name, "valid_max") == 0;
}

/* Whether the stored valid range stays, and could hide values that `own` takes for valid. */
static bool could_hide(const sm_pairing *p, const sm_unpacking *own)
{
    const sm_unpacking *stored = &p->stored.unpacking;
    const sm_attrs_spec *job = p->member->set_attrs ? p->member->set_attrs : &(sm_attrs_spec){0};
    bool stays = stored->ranged && p->member->role != SM_ROLE_COORDINATE;
    for (size_t i = 0; i < job->removed_count; i++) stays &= !is_valid_range(job->removed[i]);
    for (size_t i = 0; i < job->set.count; i++) stays &= !is_valid_range(job->set.items[i].name);
    return stays && !(own->ranged && own->low >= stored->low && own->high <= stored->high);
}

static sm_status require_valid(sm_graph *graph, const sm_pairing *p, sm_error *err)
{
    const sm_unpacking *stored = &p->stored.unpacking;
    const sm_node *x = p->member->node;
    const char *message;
    SM_TRY(sm_arena_print(graph->arena, &message, err,
                          "%s has a value outside its stored valid range of %g to %g, which netCDF "
                          "reads as missing; change or remove that range in output.attrs",
                          p->shown, stored->low, stored->high));
    const sm_node *outside =
        sm_node_add(graph, sm_node_binary(graph, SM_OP_LESS, x, sm_node_real(graph, stored->low)),
                    sm_node_binary(graph, SM_OP_LESS, sm_node_real(graph, stored->high), x));
    p->member->node = sm_node_require(
        graph, sm_node_binary(graph, SM_OP_EQUAL, outside, sm_node_real(graph, 0)), x, message);
    return sm_graph_check(graph, err);
}

/* As xarray marks them in netCDF, where they are int8. */
static bool holds_bools(const sm_attrs *attrs)
{
    return sm_same_text(sm_attrs_text(attrs, "dtype"), "bool");
}

sm_status sm_fit_values(sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    sm_graph *graph = f->graph;
    sm_member *m = p->member;
    const sm_type own = m->target.type, type = p->stored.info.type;
    if (own != type && !(sm_type_is_number(own) && sm_type_is_number(type) &&
                         (!sm_type_is_complex(own) || sm_type_is_complex(type))))
        return sm_fail(err, SM_INVALID, "%s holds %s, and cannot take this result's %s", p->shown,
                       sm_type_name(type), sm_type_name(own));
    sm_unpacking *steps; /* the member's own, and then the change of units */
    bool times;
    SM_TRY(SM_NEW(graph->arena, steps, 2, err));
    SM_TRY(find_retiming(f, p, &times, &steps[1].time, err));
    SM_TRY(sm_node_pack(graph, &m->node, own, steps, SM_PACK_ROUNDED, p->shown, err));
    SM_TRY(sm_unpacking_from(&(sm_array_labels){.attrs = m->target.attrs}, own,
                             m->role == SM_ROLE_COORDINATE, steps, err));
    m->target.type = type;
    if (holds_bools(&p->stored.labels.attrs) && !holds_bools(&m->target.attrs) && type == SM_INT8) {
        m->node = sm_node_unpack(graph, m->node, steps);
        SM_TRY(sm_node_pack(graph, &m->node, SM_BOOL, &(sm_unpacking){0}, SM_PACK_VALUES, p->shown,
                            err));
        m->node = sm_node_cast(graph, m->node, type);
        return sm_graph_check(graph, err);
    }
    const bool ranged = type <= SM_FLOAT64 && could_hide(p, steps);
    if (own == type && sm_unpacking_equal(steps, &p->stored.unpacking) && !steps[1].time.factor &&
        !ranged)
        return SM_OK;
    m->node = sm_node_unpack(graph, m->node, steps);
    SM_TRY(sm_graph_check(graph, err));
    steps[1].not_a_time = steps[1].whole = m->node->type == SM_INT64;
    if (steps[1].time.factor) m->node = sm_node_unpack(graph, m->node, &steps[1]);
    if (ranged) SM_TRY(require_valid(graph, p, err));
    return sm_node_pack(graph, &m->node, type, &p->stored.unpacking,
                        times ? SM_PACK_TIMES : SM_PACK_VALUES, p->shown, err);
}

static bool gives_meaning(const char *name)
{
    static const char *const names[] = {"units",      "calendar",      "scale_factor", "add_offset",
                                        "_FillValue", "missing_value", "_Unsigned"};
    for (size_t i = 0; i < SM_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

/* The stored attributes stay, but for those that sum up the old values, and those that the job
 * sets. Its units and packing were those of the new values, and have been converted. */
static sm_status find_changes(const sm_fitting *f, const sm_pairing *p, sm_attrs *changes,
                              sm_error *err)
{
    sm_arena *arena = f->graph->arena;
    const sm_attrs *stored = &p->stored.labels.attrs;
    const sm_attrs_spec *job = p->member->set_attrs ? p->member->set_attrs : &(sm_attrs_spec){0};
    sm_attrs copied, agreed, of_any_part;
    sm_disputes disputes = {0};
    if (sm_attrs_match(&p->member->target.attrs, stored, &disputes, err) != SM_OK) {
        sm_error_prefix(err, "this result follows %s as a second file would", p->shown);
        return SM_INVALID;
    }
    SM_TRY(sm_attrs_after(stored, SM_COPIED, NULL, arena, &copied, err));
    SM_TRY(sm_attrs_after(stored, SM_SELECTED, NULL, arena, &of_any_part, err));
    SM_TRY(sm_attrs_after(&copied, SM_COPIED, NULL, arena, &agreed, err));
    sm_disputes_settle(&disputes, &agreed);
    const bool label = p->member->role == SM_ROLE_COORDINATE; /* whose range is not checked */
    for (const sm_attr *attr = copied.items; attr < copied.items + copied.count; attr++)
        if (!sm_attrs_find(&agreed, attr->name) &&
            (!sm_attrs_find(&of_any_part, attr->name) || (label && is_valid_range(attr->name))))
            SM_TRY(sm_attrs_put(changes, arena, &(sm_attr){.name = attr->name}, err));
    for (size_t i = 0; i < job->removed_count; i++)
        if (!gives_meaning(job->removed[i]))
            SM_TRY(sm_attrs_put(changes, arena, &(sm_attr){.name = job->removed[i]}, err));
    for (const sm_attr *attr = job->set.items; attr < job->set.items + job->set.count; attr++)
        if (!gives_meaning(attr->name)) SM_TRY(sm_attrs_put(changes, arena, attr, err));
    return SM_OK;
}

sm_status sm_fit_attrs(const sm_fitting *f, const sm_pairing *p, sm_error *err)
{
    sm_arena *arena = f->graph->arena;
    sm_target *target = &p->member->target;
    const sm_attrs *changes = &target->growth.changes;
    SM_TRY(find_changes(f, p, &target->growth.changes, err));
    target->attrs = p->stored.labels.attrs;
    if (target->growth.kind == SM_GROWTH_IN_PLACE || f->context->purpose == SM_TO_VERIFY)
        return SM_OK;
    target->captioned = p->stored.labels.captioned;
    target->text_bytes = p->stored.info.text_bytes;
    SM_TRY(sm_carry_attrs(target->name, &p->stored.labels.attrs, &target->attrs, arena,
                          &f->context->notes, err));
    for (const sm_attr *attr = changes->items; attr < changes->items + changes->count; attr++) {
        sm_attrs_remove(&target->attrs, attr->name);
        if (attr->type != SM_TYPE_NONE) SM_TRY(sm_attrs_put(&target->attrs, arena, attr, err));
    }
    return SM_OK;
}
