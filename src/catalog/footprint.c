#include "catalog/footprint.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A path mostly begins as that of its input file does, or is that. The rest of it follows. */
typedef struct {
    uint64_t stamp;
    uint64_t file : 24, input : 28, shared_bytes : 12;
} packed_stamp;

_Static_assert(SM_MAX_FILES < 1 << 24 && PATH_MAX <= 1 << 12, "a packed stamp holds them");

void sm_footprint_pack(const sm_stamps *stamps, sm_files files, uint64_t file, size_t input,
                       sm_text *packed)
{
    packed->failed |= stamps->records.failed;
    for (sm_stamped next = {0}; sm_stamps_next(stamps, &next);) {
        uint32_t shared = 0;
        while (next.path[shared] && next.path[shared] == files.paths[file][shared]) shared++;
        sm_text_append(
            packed, &(packed_stamp){next.stamp, file & 0xFFFFFF, input & 0xFFFFFFF, shared & 0xFFF},
            sizeof(packed_stamp));
        sm_text_append(packed, next.path + shared, strlen(next.path + shared) + 1);
    }
}

sm_status sm_footprint_add_files(sm_footprint *footprint, const sm_comm *comm,
                                 const sm_catalog *catalog, size_t input, sm_error *err)
{
    const sm_text *packed = &catalog->stamps;
    for (size_t at = 0, turn = input; at < packed->size;) {
        packed_stamp head;
        memcpy(&head, packed->data + at, sizeof head);
        const char *rest = packed->data + at + sizeof head;
        at += sizeof head + strlen(rest) + 1;
        if (head.input != input || turn++ % (size_t)comm->size != (size_t)comm->rank) continue;
        sm_path path;
        SM_TRY(sm_path_print(&path, err, "%.*s%s", (int)head.shared_bytes,
                             catalog->files.paths[head.file], rest));
        sm_stamps_add(&footprint->files, path.text, head.stamp);
    }
    return sm_text_check(&footprint->files.records, err);
}

/* `turn` moves on with each array, so that those of few chunks fall to different ranks. */
static sm_status add_view(sm_footprint *footprint, const sm_comm *comm, const sm_view *view,
                          uint64_t *turn, sm_error *err)
{
    const sm_box box = sm_view_box(view);
    if (sm_box_volume(&box) == 0) return SM_OK;
    int64_t *room = calloc(sm_view_room(view) + 1, sizeof *room);
    if (!room) return sm_fail_memory(err);
    const uint64_t size = (uint64_t)comm->size;
    sm_piece piece;
    sm_piece_cursor cursor = {0};
    sm_status rc = SM_OK;
    while (rc == SM_OK && sm_view_next_piece(view, &box, &cursor, room, &piece))
        rc = sm_chunk_sets_add(&footprint->chunks, &piece.origin, piece.picks,
                               ((uint64_t)comm->rank + (*turn)++) % size, size, err);
    free(room);
    return rc;
}

sm_status sm_footprint_add_chunks(sm_footprint *footprint, const sm_comm *comm,
                                  const sm_input *input, const sm_view *const *views, size_t count,
                                  sm_error *err)
{
    const sm_files *files = &input->view.files;
    bool any = false;
    uint64_t turn = 0;
    for (uint64_t f = 0; f < files->count; f++) {
        if (!input->series->variants[f]->key_separator) continue;
        any = true;
        for (size_t i = input->data_count; i < input->series_count; i++) {
            const sm_series *series = &input->series[i];
            sm_series one;
            sm_view view;
            SM_TRY(
                sm_view_of_one(series, &files->paths[f], &series->variants[f], &one, &view, err));
            SM_TRY(add_view(footprint, comm, &view, &turn, err));
        }
    }
    for (size_t i = 0; any && i < count; i++)
        SM_TRY(add_view(footprint, comm, views[i], &turn, err));
    return SM_OK;
}

uint64_t sm_footprint_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static sm_status fail_changed(const char *path, const char *key, const char *how, sm_error *err)
{
    return sm_fail(err, SM_FAILED,
                   "the input %s%s%s %s while the job was running; run it again when nothing is "
                   "changing its inputs",
                   path, *key ? "/" : "", key, how);
}

/* A time in the future was set by a wrong clock, and says nothing. */
static sm_status check_chunk(void *user, const char *folder, const char *key, uint64_t changed_ns,
                             sm_error *err)
{
    const sm_footprint_terms *terms = user;
    if (changed_ns <= terms->since_ns) return SM_OK;
    if (changed_ns <= sm_footprint_clock_ns()) return fail_changed(folder, key, "changed", err);
    sm_warn(terms->notes,
            "%s has chunks whose times lie in the future, so a change to them during the run could "
            "go unnoticed; check the clocks of this host and of the file server",
            folder);
    return SM_OK;
}

sm_status sm_footprint_check(const sm_footprint *footprint, const sm_footprint_terms *terms,
                             sm_error *err)
{
    enum { LEAD = 64 };
    sm_storage_forget();
    sm_stamped ahead = {0};
    int lead = 0;
    for (sm_stamped file = {0}; sm_stamps_next(&footprint->files, &file); lead--) {
        for (; lead < LEAD && sm_stamps_next(&footprint->files, &ahead); lead++)
            sm_storage_hint(ahead.path, false);
        const uint64_t stamp = sm_storage_stamp(0, file.path);
        if (stamp != file.stamp && !terms->is_own_change(terms->user, file.path))
            return fail_changed(file.path, "", stamp ? "changed" : "was removed or renamed", err);
    }
    sm_footprint_terms copy = *terms;
    return sm_chunk_sets_visit(&footprint->chunks, check_chunk, &copy, err);
}

sm_status sm_footprint_explain(const sm_catalog *catalog, const sm_footprint_terms *terms,
                               sm_error *err)
{
    const sm_comm alone = sm_comm_alone();
    sm_footprint all = {0};
    bool own = false;
    sm_status rc = SM_OK;
    for (size_t i = 0; rc == SM_OK && i < catalog->input_count; i++)
        rc = sm_footprint_add_files(&all, &alone, catalog, i, err);
    for (sm_stamped file = {0}; rc == SM_OK && sm_stamps_next(&all.files, &file);) {
        if (sm_tree_changed(file.path) <= terms->since_ns) continue;
        own = terms->is_own_change(terms->user, file.path);
        if (!own) rc = fail_changed(file.path, "", "changed", err);
    }
    sm_footprint_free(&all);
    return rc != SM_OK || own ? rc : fail_changed(catalog->files.paths[0], "", "changed", err);
}

static sm_status keep_newest(void *user, const char *folder, const char *key, uint64_t changed_ns,
                             sm_error *err)
{
    (void)folder, (void)key, (void)err;
    uint64_t *newest = user;
    *newest = sm_max(*newest, changed_ns);
    return SM_OK;
}

uint64_t sm_footprint_newest_chunk(const sm_footprint *footprint)
{
    uint64_t newest = 0;
    sm_error ignored; /* a read will meet it again */
    return sm_chunk_sets_visit(&footprint->chunks, keep_newest, &newest, &ignored) == SM_OK
               ? newest
               : UINT64_MAX;
}

void sm_footprint_free(sm_footprint *footprint)
{
    sm_stamps_free(&footprint->files);
    sm_text_free(&footprint->chunks.records);
}
