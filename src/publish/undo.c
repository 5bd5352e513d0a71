#include "publish/undo.h"

#include "base/checked.h"
#include "journal/record.h"

#include <fcntl.h>

#define STEP_BYTES SM_MIB

/* What the saved steps lead back to: the start of a pass, or with 0 that of defining. A step is
 * a record of ranges of the staged file, each followed by its old bytes. */
typedef struct {
    uint64_t key, pass;
    uint64_t steps; /* that there are at least */
} owner;

static sm_status step_path(const sm_journal *j, uint64_t step, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/undo/%llu", j->work.text, (unsigned long long)step);
}

/* Says that the change has been made or, for a pass, begun. That of defining holds the ranges of
 * the file that writing its arrays can change, apart from plain values and the end. */
static sm_status mark_path(const sm_journal *j, owner who, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/in-file/changed-%016llx-%016llx", j->work.text,
                         (unsigned long long)who.key, (unsigned long long)who.pass);
}

static bool has_mark(const sm_journal *j, owner who)
{
    sm_path path;
    sm_error ignored;
    return mark_path(j, who, &path, &ignored) == SM_OK && sm_path_exists(path.text);
}

static sm_status save_in_folder(const sm_path *path, const void *data, uint64_t bytes,
                                sm_error *err)
{
    SM_TRY(sm_folder_make(sm_path_parent(path->text).text, err));
    return sm_record_save(path->text, &(sm_record_part){data, bytes}, 1, true, err);
}

static sm_status save_owner(const sm_journal *j, owner who, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_journal_path(j, "undo/owner", &path, err));
    return save_in_folder(&path, &who, sizeof who, err);
}

static bool load_owner(const sm_journal *j, owner *who)
{
    sm_path path;
    sm_error ignored;
    return sm_journal_path(j, "undo/owner", &path, &ignored) == SM_OK &&
           sm_record_load(path.text, who, sizeof *who);
}

static sm_status forget_steps(const sm_journal *j, sm_error *err)
{
    sm_path folder;
    SM_TRY(sm_journal_path(j, "undo", &folder, err));
    return sm_folder_discard(folder.text, err);
}

static sm_status set_dirty(const sm_journal *j, bool dirty, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_journal_path(j, "dirty", &path, err));
    SM_TRY(dirty ? sm_file_save(path.text, "", 0, err) : sm_tree_remove(path.text, err));
    return sm_file_sync(j->work.text, err);
}

static sm_status save_step(sm_undo *undo, sm_text *step, sm_error *err)
{
    sm_path path;
    if (step->size == 0) return SM_OK;
    SM_TRY(step_path(undo->journal, undo->steps++, &path, err));
    SM_TRY(save_in_folder(&path, step->data, step->size, err));
    step->size = 0;
    return SM_OK;
}

static sm_status keep_range(sm_undo *undo, int fd, sm_range range, sm_text *step, sm_error *err)
{
    for (uint64_t at = range.begin; at < range.end; at += STEP_BYTES) {
        const sm_range piece = {at, sm_min(at + STEP_BYTES, range.end)};
        sm_text_append(step, &piece, sizeof piece);
        void *room = sm_text_extend(step, piece.end - at);
        SM_TRY(sm_text_check(step, err));
        SM_TRY(sm_file_read_at(fd, undo->journal->staged.text, room, piece.end - at, at, err));
        if (step->size >= STEP_BYTES) SM_TRY(save_step(undo, step, err));
    }
    return SM_OK;
}

static sm_status keep(void *user, const sm_range *ranges, size_t count, sm_error *err)
{
    sm_undo *undo = user;
    const char *staged = undo->journal->staged.text;
    const uint64_t length = sm_path_bytes(staged);
    sm_text step = {0};
    int fd;
    SM_TRY(sm_file_open(staged, O_RDONLY, &fd, err));
    sm_status rc = SM_OK;
    for (const sm_range *r = ranges; rc == SM_OK && r < ranges + count; r++)
        rc = keep_range(undo, fd, (sm_range){r->begin, sm_min(r->end, length)}, &step, err);
    if (rc == SM_OK) rc = save_step(undo, &step, err);
    sm_text_free(&step);
    return sm_file_close(fd, staged, rc, err);
}

sm_status sm_undo_begin_define(sm_undo *undo, const sm_journal *j, uint64_t key, bool worth_keeping,
                               sm_error *err)
{
    *undo = (sm_undo){.journal = j, .guard = {.keep = worth_keeping ? keep : NULL, .user = undo}};
    SM_TRY(forget_steps(j, err));
    if (worth_keeping) SM_TRY(save_owner(j, (owner){.key = key}, err));
    return set_dirty(j, true, err);
}

static sm_status mark_defined(sm_undo *undo, uint64_t key, sm_error *err)
{
    sm_ranges *touched = &undo->guard.touched;
    sm_path path;
    SM_TRY(sm_text_check(&touched->text, err));
    sm_ranges_sort(touched);
    SM_TRY(mark_path(undo->journal, (owner){.key = key}, &path, err));
    SM_TRY(save_in_folder(&path, touched->text.data, undo->guard.unbounded ? 0 : touched->text.size,
                          err));
    return sm_undo_end_pass(undo->journal, true, err);
}

sm_status sm_undo_end_define(sm_undo *undo, uint64_t key, sm_status status, sm_error *err)
{
    const sm_status rc = status == SM_OK ? mark_defined(undo, key, err) : status;
    sm_text_free(&undo->guard.touched.text);
    return rc;
}

bool sm_undo_is_defined(const sm_journal *j, uint64_t key)
{
    return has_mark(j, (owner){.key = key});
}

/* Saves the index and the blank chunks of a dataset, as defining it has left them. */
static sm_status keep_blank(const sm_journal *j, owner who, sm_error *err)
{
    sm_path path;
    sm_record record;
    SM_TRY(mark_path(j, (owner){.key = who.key}, &path, err));
    if (!sm_record_open(&record, path.text)) return SM_OK;
    sm_ranges ranges = {0};
    void *room = sm_text_extend(&ranges.text, record.left);
    sm_status rc = sm_text_check(&ranges.text, err);
    if (rc == SM_OK) rc = sm_record_read(&record, room, record.left, err);
    const size_t count = sm_ranges_count(&ranges);
    sm_undo undo = {.journal = j};
    if (rc == SM_OK) rc = keep(&undo, sm_ranges_items(&ranges), count, err);
    who.steps = undo.steps;
    if (rc == SM_OK && count) rc = save_owner(j, who, err);
    sm_text_free(&ranges.text);
    sm_record_close(&record);
    return rc;
}

/* Once a dataset has values, writing it again frees and reuses space that defining never touched,
 * so only a first start can be returned to. */
sm_status sm_undo_begin_pass(const sm_journal *j, uint64_t key, uint64_t signature, sm_error *err)
{
    const owner who = {.key = key, .pass = signature};
    owner found;
    if (!load_owner(j, &found) || found.key != who.key || found.pass != who.pass) {
        SM_TRY(forget_steps(j, err));
        if (!has_mark(j, who)) SM_TRY(keep_blank(j, who, err));
    }
    sm_path mark;
    SM_TRY(mark_path(j, who, &mark, err));
    SM_TRY(save_in_folder(&mark, NULL, 0, err));
    return set_dirty(j, true, err);
}

sm_status sm_undo_end_pass(const sm_journal *j, bool finished, sm_error *err)
{
    SM_TRY(set_dirty(j, false, err));
    return finished ? forget_steps(j, err) : SM_OK;
}

/* Gives SM_INVALID for a step that cannot be used. */
static sm_status put_back(sm_record *step, int fd, const char *staged, sm_bytes *room,
                          sm_error *err)
{
    while (step->left) {
        sm_range piece = {1, 0};
        if (step->left >= sizeof piece) SM_TRY(sm_record_read(step, &piece, sizeof piece, err));
        const uint64_t bytes = piece.end - piece.begin;
        if (piece.begin > piece.end || piece.end > SM_MAX_EXTENT ||
            bytes > sm_min(step->left, STEP_BYTES))
            return SM_INVALID;
        SM_TRY(sm_record_read(step, room->data, bytes, err));
        SM_TRY(sm_file_write_at(fd, staged, room->data, bytes, piece.begin, err));
    }
    return SM_OK;
}

/* The last step first, since bytes may have been overwritten more than once. */
static sm_status put_all_back(const sm_journal *j, uint64_t steps, sm_error *err)
{
    sm_path path;
    for (;; steps++) {
        SM_TRY(step_path(j, steps, &path, err));
        if (!sm_path_exists(path.text)) break;
    }
    sm_bytes room = {0};
    int fd;
    SM_TRY(sm_file_open(j->staged.text, O_WRONLY, &fd, err));
    sm_status rc = sm_bytes_reserve(&room, STEP_BYTES, err);
    while (rc == SM_OK && steps-- > 0) {
        sm_record step = {.fd = -1};
        rc = step_path(j, steps, &path, err);
        if (rc == SM_OK && !sm_record_open(&step, path.text)) rc = SM_INVALID;
        if (rc == SM_OK) rc = put_back(&step, fd, j->staged.text, &room, err);
        sm_record_close(&step);
    }
    sm_bytes_free(&room);
    SM_TRY(sm_file_close(fd, j->staged.text, rc, err));
    return sm_file_sync(j->staged.text, err);
}

sm_status sm_undo_recover(const sm_journal *j, sm_error *err)
{
    sm_path path;
    owner who;
    SM_TRY(sm_journal_path(j, "dirty", &path, err));
    const bool staged = sm_path_exists(j->staged.text);
    if (staged && !sm_path_exists(path.text)) return SM_OK;
    const sm_status rc =
        staged && load_owner(j, &who) ? put_all_back(j, who.steps, err) : SM_INVALID;
    if (rc != SM_OK) return rc == SM_INVALID ? sm_journal_drop_staged(j, err) : rc;

    SM_TRY(sm_journal_drop_pass(j, who.key, who.pass, err));
    SM_TRY(mark_path(j, who, &path, err));
    SM_TRY(sm_tree_remove(path.text, err));
    SM_TRY(sm_tree_sync(j->work.text, err));
    return sm_undo_end_pass(j, true, err);
}
