#include "run/verify.h"

#include "publish/stored.h"

#include <string.h>

static sm_status check_member(sm_context *context, const sm_entry *entry, const sm_member *member,
                              sm_arena *arena, sm_error *err)
{
    const sm_target *target = &member->target;
    const sm_phrase array = sm_show_array(entry->path, target->name);
    sm_place place;
    SM_TRY(sm_sink_for(entry->format)
               ->probe(entry->resolved, entry->format, target->name, &place, err));
    if (place != SM_PLACE_ARRAY) return sm_fail(err, SM_FAILED, "%s is missing", array.text);
    if (member->role == SM_ROLE_COORDINATE) {
        sm_difference difference;
        SM_TRY(sm_stored_differs(&context->reader, entry->resolved, member, &difference, err));
        if (!difference.found) return SM_OK;
        sm_error_set(err, SM_FAILED, "%s has %s", array.text, difference.what.text);
        sm_faults_add(&context->differences, err, NULL);
        return SM_OK;
    }
    if (target->growth.kind > SM_GROWTH_FIRST) return SM_OK; /* it was fitted to the stored one */
    sm_description stored;
    SM_TRY(sm_describe(&context->reader.handles, entry->resolved, target->name, false, arena,
                       &stored, err));
    const sm_array_info *info = &stored.info;
    if (info->type == target->type && info->ndim == target->ndim &&
        memcmp(info->shape, target->shape, (size_t)info->ndim * sizeof *info->shape) == 0)
        return SM_OK;
    return sm_fail(err, SM_FAILED, "%s differs: it is %s %s, and the job gives %s %s", array.text,
                   sm_type_name(info->type), sm_show_shape(info->ndim, info->shape).text,
                   sm_type_name(target->type), sm_show_shape(target->ndim, target->shape).text);
}

sm_status sm_verify_members(sm_context *context, const sm_entry *entry, const sm_result *result,
                            bool *done, sm_error *err)
{
    sm_arena arena = {0};
    sm_status rc = SM_OK;
    for (size_t i = result->member_count; rc == SM_OK && i-- > 0;) {
        rc = check_member(context, entry, &result->members[i], &arena, err);
        done[i] = result->members[i].role == SM_ROLE_COORDINATE;
    }
    sm_reader_release(&context->reader);
    sm_arena_free(&arena);
    return rc == SM_INVALID ? err->code = SM_FAILED : rc;
}

sm_status sm_verify_report(sm_context *context, sm_error *err)
{
    uint64_t count;
    SM_TRY(sm_faults_list(&context->world, &context->differences, &count, err));
    if (count == 0) return SM_OK;
    const sm_error list = *err;
    return sm_fail(err, SM_FAILED, "the output differs from what the job gives, in %llu place%s:%s",
                   (unsigned long long)count, count == 1 ? "" : "s", list.message);
}
