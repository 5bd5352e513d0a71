#include "format/zarr/times.h"

#include "base/checked.h"
#include "format/walk.h"
#include "format/zarr/node.h"

#include <string.h>

/* The set is a part, in C order, of the product of its axes. The folder's path follows, padded to
 * whole words, and then each axis: the number of its runs, and those. */
typedef struct {
    uint64_t first, count;
    uint64_t array_files; /* in or out of the set */
    uint32_t path_bytes;
    uint8_t ndim;
    bool prefix;
    char separator;
} set_head;

/* Of neighbours in the grid of files. */
typedef struct {
    uint64_t start, count;
} run;

/* Appends the files that a pick touches on one axis, and gives their number. */
static sm_status add_axis(sm_text *records, const sm_pick *pick, uint64_t file_length,
                          uint64_t *files, sm_error *err)
{
    sm_text room = {0}, runs = {0};
    sm_walk walk;
    sm_status rc = sm_walk_begin(&walk, 1, pick, &file_length, &room, err);
    run last = {0};
    *files = 0;
    for (bool more = rc == SM_OK; more; more = sm_walk_next(&walk), ++*files) {
        if (last.count && walk.index[0] != last.start + last.count) {
            sm_text_append(&runs, &last, sizeof last);
            last.count = 0;
        }
        if (last.count++ == 0) last.start = walk.index[0];
    }
    sm_text_append(&runs, &last, sizeof last);
    if (rc == SM_OK) rc = sm_text_check(&runs, err);
    if (rc == SM_OK) {
        sm_text_append(records, &(uint64_t){runs.size / sizeof last}, sizeof(uint64_t));
        sm_text_append(records, runs.data, runs.size);
    }
    sm_text_free(&runs);
    sm_text_free(&room);
    return rc;
}

sm_status sm_chunk_sets_add(sm_chunk_sets *sets, const sm_origin *origin, const sm_pick *picks,
                            uint64_t part, uint64_t parts, sm_error *err)
{
    const sm_chunk_files *files = &origin->info.files;
    if (!files->separator) return SM_OK;
    sm_path folder = {{0}};
    int length = (int)strlen(origin->path);
    while (length > 1 && origin->path[length - 1] == '/') length--;
    SM_TRY(sm_path_print(&folder, err, "%.*s%s%s", length, origin->path, *origin->name ? "/" : "",
                         origin->name));
    set_head head = {.path_bytes = (uint32_t)sm_round_up(strlen(folder.text) + 1, sizeof(uint64_t)),
                     .ndim = (uint8_t)origin->info.ndim,
                     .prefix = files->prefix,
                     .separator = files->separator};
    sm_text *records = &sets->records;
    const size_t start = records->size;
    sm_text_append(records, &head, sizeof head);
    sm_text_append(records, folder.text, head.path_bytes);
    uint64_t total = head.array_files = 1;
    for (int a = 0; a < head.ndim; a++) {
        uint64_t along;
        SM_TRY(add_axis(records, &picks[a], files->shape[a], &along, err));
        total *= along;
        head.array_files *= sm_ceil_div(origin->info.shape[a], files->shape[a]);
    }
    SM_TRY(sm_text_check(records, err));
    head.first = sm_share_start(total, parts, part);
    head.count = sm_share_start(total, parts, part + 1) - head.first;
    memcpy(records->data + start, &head, sizeof head);
    if (head.count == 0) records->size = start;
    return SM_OK;
}

/* A way through the files of one set. */
typedef struct {
    const set_head *head;
    const char *folder;
    const run *begin[SM_MAX_DIMS], *end[SM_MAX_DIMS], *at[SM_MAX_DIMS];
    uint64_t index[SM_MAX_DIMS];
} cursor;

/* Starts at the first file of the set at `record`, and gives the next record. */
static const char *cursor_begin(cursor *c, const char *record)
{
    c->head = (const set_head *)record;
    c->folder = record + sizeof *c->head;
    record = c->folder + c->head->path_bytes;
    for (int a = 0; a < c->head->ndim; a++) {
        c->begin[a] = (const run *)(record + sizeof(uint64_t));
        c->end[a] = c->begin[a] + *(const uint64_t *)record;
        record = (const char *)c->end[a];
    }
    uint64_t skipped = c->head->first;
    for (int a = c->head->ndim - 1; a >= 0; a--) {
        uint64_t along = c->begin[a]->count;
        for (const run *r = c->begin[a] + 1; r < c->end[a]; r++) along += r->count;
        uint64_t offset = skipped % along;
        skipped /= along;
        for (c->at[a] = c->begin[a]; offset >= c->at[a]->count; c->at[a]++)
            offset -= c->at[a]->count;
        c->index[a] = c->at[a]->start + offset;
    }
    return record;
}

static void cursor_next(cursor *c)
{
    for (int a = c->head->ndim - 1; a >= 0; a--) {
        if (++c->index[a] < c->at[a]->start + c->at[a]->count) return;
        if (++c->at[a] == c->end[a]) c->at[a] = c->begin[a];
        c->index[a] = c->at[a]->start;
        if (c->at[a] != c->begin[a]) return;
    }
}

typedef struct {
    sm_chunk_time_visit *visit;
    void *user;
    sm_folder folder;
    cursor *set;
} visitor;

/* Visits what the first `length` bytes of a key name. */
static sm_status visit_path(visitor *v, char *key, size_t length, bool *found, sm_error *err)
{
    const char kept = key[length];
    key[length] = '\0';
    uint64_t changed_ns;
    sm_status rc = sm_folder_changed(&v->folder, key, &changed_ns, err);
    *found = changed_ns > 0;
    if (*found) rc = v->visit(v->user, v->folder.path, key, changed_ns, err);
    key[length] = kept;
    return rc;
}

static sm_zarr_key key_at(const cursor *c)
{
    return sm_zarr_key_of(c->head->prefix, c->head->separator, c->head->ndim, c->index);
}

/* A folder that was replaced shows in the one above it. So the folder that holds a chunk, of which
 * there may be one for each, matters only where the chunk is absent. */
static sm_status visit_set(visitor *v, cursor *c, sm_error *err)
{
    sm_zarr_key before = {""};
    bool found, holder_seen = false;
    for (uint64_t i = 0; i < c->head->count; i++, cursor_next(c)) {
        sm_zarr_key key = key_at(c);
        const char *slash = strrchr(key.text, '/');
        const size_t holder = slash ? (size_t)(slash - key.text) : 0;
        size_t same = 0;
        while (key.text[same] && key.text[same] == before.text[same]) same++;
        for (size_t end = same; end < holder; end++)
            if (end == 0 ? i == 0 : key.text[end] == '/')
                SM_TRY(visit_path(v, key.text, end, &found, err));
        holder_seen &= !slash || same > holder;
        SM_TRY(visit_path(v, key.text, strlen(key.text), &found, err));
        if (!found && !holder_seen) {
            SM_TRY(visit_path(v, key.text, holder, &found, err));
            holder_seen = true;
        }
        before = key;
    }
    return SM_OK;
}

/* Other ranks' parts of the set are visited too, which does no harm. */
static sm_status visit_listed(void *user, const char *path, const char *key, const sm_stat *stat,
                              sm_error *err)
{
    (void)path;
    const visitor *v = user;
    const cursor *c = v->set;
    uint64_t index[SM_MAX_DIMS];
    if (!sm_zarr_key_parse(key, c->head->ndim, index)) return SM_OK;
    for (int a = 0; a < c->head->ndim; a++) {
        const run *r = c->begin[a];
        while (r < c->end[a] && index[a] - r->start >= r->count) r++;
        if (r == c->end[a]) return SM_OK;
    }
    return v->visit(v->user, v->folder.path, key, stat->changed_ns, err);
}

/* A listing tells of a thousand objects at the price of one. Objects have no folders. */
static sm_status visit_objects(visitor *v, cursor *c, sm_error *err)
{
    enum { LEAD = 128, LISTED_FOR_ONE = 64 };
    if (c->head->array_files <= sm_max(1000, sm_mul(c->head->count, LISTED_FOR_ONE))) {
        const sm_status rc = sm_storage_list(v->folder.path, true, visit_listed, v, err);
        if (rc != SM_INVALID) return rc;
    }
    cursor ahead = *c;
    for (uint64_t i = 0, hinted = 0; i < c->head->count; i++, cursor_next(c)) {
        for (; hinted < sm_min(i + LEAD, c->head->count); hinted++, cursor_next(&ahead))
            sm_folder_hint(&v->folder, key_at(&ahead).text, (sm_opening){.bytes = 1, .kept = true});
        sm_zarr_key key = key_at(c);
        bool found;
        SM_TRY(visit_path(v, key.text, strlen(key.text), &found, err));
    }
    return SM_OK;
}

sm_status sm_chunk_sets_visit(const sm_chunk_sets *sets, sm_chunk_time_visit *visit, void *user,
                              sm_error *err)
{
    sm_status rc = SM_OK;
    for (size_t at = 0; rc == SM_OK && at < sets->records.size;) {
        cursor c;
        at = (size_t)(cursor_begin(&c, sets->records.data + at) - sets->records.data);
        visitor v = {visit, user, {.path = c.folder}, &c};
        rc = (sm_is_address(c.folder) ? visit_objects : visit_set)(&v, &c, err);
        sm_folder_close(&v.folder);
    }
    return rc;
}
