#include "format/zarr/times.h"

#include "base/checked.h"
#include "format/walk.h"
#include "format/zarr/node.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The set is a part, in C order, of the product of its axes. The folder's path follows, padded to
 * whole words, and then each axis: the number of its runs, and those. */
typedef struct {
    uint64_t first, count;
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
    SM_TRY(sm_path_print(&folder, err, "%s%s%s", origin->path, *origin->name ? "/" : "",
                         origin->name));
    set_head head = {.path_bytes = (uint32_t)sm_round_up(strlen(folder.text) + 1, sizeof(uint64_t)),
                     .ndim = (uint8_t)origin->info.ndim,
                     .prefix = files->prefix,
                     .separator = files->separator};
    sm_text *records = &sets->records;
    const size_t start = records->size;
    sm_text_append(records, &head, sizeof head);
    sm_text_append(records, folder.text, head.path_bytes);
    uint64_t total = 1;
    for (int a = 0; a < head.ndim; a++) {
        uint64_t along;
        SM_TRY(add_axis(records, &picks[a], files->shape[a], &along, err));
        total *= along;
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
    const char *folder;
    int fd;
} visitor;

static uint64_t changed_ns(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

/* Visits what the first `length` bytes of a key name. A link counts with its target. */
static sm_status visit_path(const visitor *v, char *key, size_t length, bool *found, sm_error *err)
{
    const char kept = key[length];
    key[length] = '\0';
    struct stat own, target;
    sm_status rc = SM_OK;
    *found = fstatat(v->fd, length ? key : ".", &own, AT_SYMLINK_NOFOLLOW) == 0;
    const bool link = *found && S_ISLNK(own.st_mode);
    if (*found && (!link || fstatat(v->fd, key, &target, 0) == 0))
        rc = v->visit(v->user, v->folder, key,
                      sm_max(changed_ns(&own), link ? changed_ns(&target) : 0), err);
    else if (link && errno == ENOENT)
        rc = sm_fail(err, SM_FAILED, "%s/%s is a link to something missing", v->folder, key);
    else if (errno != ENOENT)
        rc = sm_fail_errno(err, "cannot use %s/%s", v->folder, key);
    key[length] = kept;
    return rc;
}

/* A folder that was replaced shows in the one above it. So the folder that holds a chunk, of which
 * there may be one for each, matters only where the chunk is absent. */
static sm_status visit_set(const visitor *v, cursor *c, sm_error *err)
{
    sm_zarr_key before = {""};
    bool found, holder_seen = false;
    for (uint64_t i = 0; i < c->head->count; i++, cursor_next(c)) {
        sm_zarr_key key =
            sm_zarr_key_of(c->head->prefix, c->head->separator, c->head->ndim, c->index);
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

sm_status sm_chunk_sets_visit(const sm_chunk_sets *sets, sm_chunk_time_visit *visit, void *user,
                              sm_error *err)
{
    sm_status rc = SM_OK;
    for (size_t at = 0; rc == SM_OK && at < sets->records.size;) {
        cursor c;
        at = (size_t)(cursor_begin(&c, sets->records.data + at) - sets->records.data);
        visitor v = {.visit = visit, .user = user, .folder = c.folder};
        SM_TRY(sm_file_open(c.folder, O_PATH | O_DIRECTORY, &v.fd, err));
        rc = visit_set(&v, &c, err);
        close(v.fd);
    }
    return rc;
}
