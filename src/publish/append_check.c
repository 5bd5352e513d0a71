/* One job appends to all of a group's arrays that have the axis. */
#include "job/placement.h"
#include "publish/append.h"
#include "publish/name_set.h"

#include <string.h>

enum { MOST_NAMED = 12 };

typedef struct {
    const sm_spec *spec;
    const sm_entry *entry;
    const sm_result *result;
    sm_name_set names; /* of the job's arrays in this output, from all datasets of the input */
} check;

static sm_status list_names(check *c, const sm_catalog *catalog, const char *file, sm_error *err)
{
    for (size_t i = 0; i < catalog->input_count; i++) {
        sm_placements all;
        SM_TRY(
            sm_placements_make(c->spec, catalog->inputs[i].name, file, &c->names.arena, &all, err));
        for (const sm_placement *p = all.items; p < all.items + all.count; p++)
            for (size_t n = 0; n < p->count && strcmp(p->path, c->entry->path) == 0; n++)
                SM_TRY(sm_name_set_add(&c->names,
                                       (sm_known_name){SM_NAME_RESULT, .name = p->names[n]}, err));
    }
    return SM_OK;
}

/* A label that only the job's other results have is theirs to bring. */
static bool is_appended(const check *c, const sm_group *group, const char *name)
{
    if (sm_result_find(c->result, name) || sm_name_set_find(&c->names, SM_NAME_RESULT, name))
        return true;
    const sm_uses uses = sm_group_uses(group, SM_USE_LABEL, sm_last_part(name), 0, UINT64_MAX);
    bool theirs = false;
    for (const sm_use *use = uses.begin; use < uses.end; use++) {
        const char *user = group->arrays[use->array].name;
        if (sm_result_find(c->result, user)) return false;
        theirs |= sm_name_set_find(&c->names, SM_NAME_RESULT, user) != NULL;
    }
    return theirs;
}

static sm_status check_group(const check *c, const sm_group *group, sm_error *err)
{
    const sm_output_spec *output = &c->spec->output;
    const sm_uses uses = sm_group_uses(group, SM_USE_DIMENSION, output->append, 0, UINT64_MAX);
    size_t left = 0;
    for (const sm_use *use = uses.begin; use < uses.end; use++) {
        const char *name = group->arrays[use->array].name;
        if (is_appended(c, group, name)) continue;
        if (left == 0)
            sm_error_set(err, SM_INVALID,
                         "%s: %s has more arrays along '%s', which would be left short:",
                         output->append_where, c->entry->path, output->append);
        if (left <= MOST_NAMED)
            sm_error_append(err, "%s %.60s", left ? "," : "", left < MOST_NAMED ? name : "...");
        left++;
    }
    if (left == 0) return SM_OK;
    sm_error_append(err, "; append to all of them in one job, or keep them in separate groups");
    return SM_INVALID;
}

/* Fitting leaves a group alone if one of the result's arrays is not in it. */
static sm_status check_absent(const check *c, const sm_group *group, const sm_member *member,
                              sm_error *err)
{
    const sm_member *end = c->result->members + c->result->member_count;
    if (member->target.growth.kind != SM_GROWTH_FIRST || sm_group_has(group, member->target.name))
        return SM_OK;
    for (const sm_member *m = c->result->members; m < end; m++)
        if (m->role != SM_ROLE_COORDINATE && sm_group_has(group, m->target.name))
            return sm_fail(err, SM_INVALID,
                           "%s: %s has '%s' but not '%s', which would lack the earlier positions; "
                           "write that to another group",
                           c->spec->output.append_where, c->entry->path, m->target.name,
                           member->target.name);
    return SM_OK;
}

sm_status sm_append_check(sm_context *context, sm_neighbours *neighbours, const sm_entry *entry,
                          const sm_catalog *catalog, const sm_result *result, sm_error *err)
{
    check c = {&context->spec, entry, .result = result};
    sm_status rc = list_names(&c, catalog, result->file, err);
    for (const sm_member *m = result->members;
         rc == SM_OK && m < result->members + result->member_count; m++) {
        sm_group *group;
        if (m->role == SM_ROLE_COORDINATE) continue;
        rc = sm_neighbours_of(neighbours, context, entry, m->target.name, true, &group, err);
        if (rc == SM_OK) rc = check_group(&c, group, err);
        if (rc == SM_OK) rc = check_absent(&c, group, m, err);
    }
    sm_name_set_free(&c.names);
    return rc;
}
