#include "catalog/faults.h"

#include "base/checked.h"

#include <limits.h>
#include <string.h>

enum { MOST_REPORTED = 20, REPORT_BYTES = 390 };

/* Faults whose messages are the same but for the name of their file. */
typedef struct {
    uint64_t hash, count; /* the first is 0 for a fault that stands alone */
    char last_file[120];
} kind;

static uint64_t hash_without(const char *message, const char *path)
{
    uint64_t hash = 0;
    for (const char *at; (at = strstr(message, path)); message = at + strlen(path))
        hash = sm_hash(hash, message, (size_t)(at - message));
    return sm_hash_text(hash, message) | 1;
}

static void add_kind(sm_faults *faults, const kind *added, const char *message)
{
    kind *known = (kind *)faults->kinds.data;
    const size_t count = faults->kinds.size / sizeof *known;
    for (size_t i = 0; i < count && added->hash; i++) {
        if (known[i].hash != added->hash) continue;
        known[i].count += added->count;
        memcpy(known[i].last_file, added->last_file, sizeof added->last_file);
        return;
    }
    if (count == MOST_REPORTED) return;
    sm_text_append(&faults->messages, message, strlen(message) + 1);
    if (!faults->messages.failed) sm_text_append(&faults->kinds, added, sizeof *added);
}

void sm_faults_add(sm_faults *faults, const sm_error *fault, const char *path)
{
    kind added = {path && *path ? hash_without(fault->message, path) : 0, 1, ""};
    if (added.hash) {
        const size_t length = strlen(path), shown = sm_min(length, sizeof added.last_file - 1);
        memcpy(added.last_file, path + length - shown, shown);
    }
    faults->count++;
    add_kind(faults, &added, fault->message);
}

void sm_faults_free(sm_faults *faults)
{
    sm_text_free(&faults->kinds);
    sm_text_free(&faults->messages);
}

/* `all` has the kinds of one rank after another. */
static void write_list(const sm_faults *all, sm_error *err)
{
    sm_faults merged = {0};
    const char *next = all->messages.data;
    for (size_t at = 0; at < all->kinds.size; at += sizeof(kind), next += strlen(next) + 1)
        add_kind(&merged, (const kind *)(all->kinds.data + at), next);

    uint64_t left = all->count;
    *err->message = '\0';
    next = merged.messages.data;
    for (size_t at = 0; at < merged.kinds.size; at += sizeof(kind), next += strlen(next) + 1) {
        const kind *k = (const kind *)(merged.kinds.data + at);
        sm_error_append(err, "\n  %.*s", k->count == all->count ? INT_MAX : REPORT_BYTES, next);
        if (k->count == 2) sm_error_append(err, "\n    and the same for %s", k->last_file);
        if (k->count > 2)
            sm_error_append(err, "\n    and the same for %llu more files, up to %s",
                            (unsigned long long)k->count - 1, k->last_file);
        left -= k->count;
    }
    if (left) sm_error_append(err, "\n  and %llu more", (unsigned long long)left);
    sm_faults_free(&merged);
}

sm_status sm_faults_list(const sm_comm *comm, sm_faults *faults, uint64_t *count, sm_error *err)
{
    *count = sm_reduce_one(comm, faults->count, sm_merge_add);
    if (*count == 0) return SM_OK;
    sm_faults all = {.count = *count};
    sm_status rc = sm_collect(comm, &faults->messages, &all.messages, err);
    if (rc == SM_OK) rc = sm_collect(comm, &faults->kinds, &all.kinds, err);
    if (rc == SM_OK && comm->rank == 0) write_list(&all, err);
    if (rc == SM_OK) sm_broadcast(comm, err->message, sizeof err->message);
    sm_faults_free(&all);
    sm_faults_free(faults);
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
