#include "catalog/faults.h"

#include "base/checked.h"

#include <limits.h>
#include <string.h>

enum { MOST_REPORTED = 20, REPORT_BYTES = 390 };

void sm_faults_add(sm_faults *faults, const sm_error *fault)
{
    if (faults->count++ < MOST_REPORTED)
        sm_text_append(&faults->messages, fault->message, strlen(fault->message) + 1);
}

static void write_list(const char *next, uint64_t count, sm_error *err)
{
    *err->message = '\0';
    for (uint64_t i = 0; i < sm_min(count, MOST_REPORTED); i++, next += strlen(next) + 1)
        sm_error_append(err, "\n  %.*s", count == 1 ? INT_MAX : REPORT_BYTES, next);
    if (count > MOST_REPORTED)
        sm_error_append(err, "\n  and %llu more", (unsigned long long)count - MOST_REPORTED);
}

sm_status sm_faults_list(const sm_comm *comm, sm_faults *faults, uint64_t *count, sm_error *err)
{
    *count = sm_reduce_one(comm, faults->count, sm_merge_add);
    if (*count == 0) return SM_OK;
    sm_text all = {0};
    const sm_status rc = sm_collect(comm, &faults->messages, &all, err);
    if (rc == SM_OK && comm->rank == 0) write_list(all.data, *count, err);
    if (rc == SM_OK) sm_broadcast(comm, err->message, sizeof err->message);
    sm_text_free(&all);
    sm_text_free(&faults->messages);
    return rc;
}

sm_status sm_faults_report(const sm_comm *comm, sm_faults *faults, uint64_t files, sm_error *err)
{
    uint64_t count;
    SM_TRY(sm_faults_list(comm, faults, &count, err));
    if (count == 0) return SM_OK;
    const sm_error list = *err;
    if (count == 1) return sm_fail(err, SM_INVALID, "%s", list.message + strlen("\n  "));
    return sm_fail(err, SM_INVALID, "%llu of %llu input files cannot be used:%s",
                   (unsigned long long)count, (unsigned long long)files, list.message);
}
