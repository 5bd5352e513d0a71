#include "format/zarr/bucket.h"

#include "format/zarr/ancestors.h"
#include "format/zarr/store.h"
#include "storage/bucket.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#define CLAIM SM_BUCKET_AREA "-unfinished"

/* Our copy of a claim, in the staged array's folder. It goes when the array's chunks there would.
 */
#define CLAIM_COPY "claim"

typedef struct {
    char id[17]; /* empty if the array has no claim */
    bool in_place;
} claim;

static bool is_ours(const char *name)
{
    return strcmp(name, CLAIM) == 0 || sm_path_within(name, SM_BUCKET_AREA);
}

/* Keys may have no right to anything above the output, so a refusal there is no fault. */
sm_status sm_zarr_bucket_inspect(const char *address, sm_format *format, sm_error *err)
{
    *format = sm_zarr_version(address);
    for (sm_path above = sm_path_parent(address); sm_is_address(above.text);
         above = sm_path_parent(above.text))
        if (sm_zarr_address_is_node(above.text))
            return sm_fail(err, SM_INVALID,
                           "%s lies in the store %s; name that as output.path, and the rest in "
                           "output.dataset",
                           address, above.text);
    if (!*format && strchr(address + strlen("s3://"), '/') && sm_storage_has_object(address))
        return sm_fail(err, SM_INVALID, "%s exists, and is no Zarr store; choose another path",
                       address);
    return sm_as_invalid(sm_storage_check(SM_OK, err), err);
}

static sm_status find_stranger(void *user, const char *path, const char *name, const sm_stat *stat,
                               sm_error *err)
{
    (void)path, (void)stat, (void)err;
    *(bool *)user = !is_ours(name);
    return is_ours(name) ? SM_OK : SM_STOPPED;
}

sm_status sm_zarr_bucket_probe(const char *address, sm_format format, const char *name,
                               sm_place *place, sm_error *err)
{
    sm_path node;
    *place = SM_PLACE_BLOCKED;
    for (size_t length = 0; name[length]; length += 1 + strcspn(name + length + 1, "/")) {
        SM_TRY(
            sm_path_print(&node, err, "%s%s%.*s", address, length ? "/" : "", (int)length, name));
        if (sm_zarr_node(node.text, format) == SM_ZARR_ARRAY) return SM_OK;
    }
    SM_TRY(sm_zarr_join(&node, address, name, err));
    const sm_zarr_node_kind kind = sm_zarr_node(node.text, format);
    if (kind == SM_ZARR_ARRAY) *place = SM_PLACE_ARRAY;
    if (kind != SM_ZARR_NONE || is_ours(name)) return SM_OK;
    bool taken = false;
    const sm_status rc = sm_storage_list(node.text, false, find_stranger, &taken, err);
    if (!taken) SM_TRY(rc);
    if (!taken || (sm_zarr_node_has(node.text, CLAIM) && !sm_zarr_version(node.text)))
        *place = SM_PLACE_FREE;
    return sm_storage_check(SM_OK, err);
}

static claim load_claim(const sm_output *output, const char *name)
{
    claim c = {{0}, false};
    sm_path path;
    sm_bytes content = {0};
    sm_error ignored; /* then there is none */
    if (sm_path_print(&path, &ignored, "%s/%s/" CLAIM_COPY, output->staged, name) == SM_OK &&
        sm_file_load(path.text, 17, &content, &ignored) == SM_OK && content.size == 17) {
        memcpy(c.id, content.data, 16);
        c.in_place = content.data[16] == '+';
    }
    sm_bytes_free(&content);
    return c;
}

static sm_status chunk_folder(const sm_output *output, const char *name, bool in_place,
                              sm_path *folder, sm_error *err)
{
    return sm_path_print(folder, err, "%s%s%s%s", output->path,
                         in_place ? "" : "/" SM_BUCKET_AREA "/staged", *name ? "/" : "", name);
}

sm_status sm_zarr_bucket_folder(const sm_output *output, const char *name, sm_path *folder,
                                sm_error *err)
{
    const claim c = load_claim(output, name);
    if (c.id[0]) return chunk_folder(output, name, c.in_place, folder, err);
    return sm_fail(
        err, SM_FAILED,
        "a rank cannot see %s; start the job in a working directory that all ranks share",
        output->staged);
}

static sm_status look_at(const char *folder, const char *name, sm_small_object *note, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_zarr_join(&path, folder, name, err));
    return sm_bucket_look(path.text, note, err);
}

static sm_status put_claim(const char *folder, const char *id, sm_error *err)
{
    sm_path path;
    sm_upload upload;
    SM_TRY(sm_zarr_join(&path, folder, CLAIM, err));
    SM_TRY(sm_upload_begin(&upload, path.text, err));
    return sm_upload_end(&upload, sm_upload_append(&upload, id, strlen(id), err), err);
}

static sm_status remove_in(const char *folder, const char *name, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_zarr_join(&path, folder, name, err));
    return sm_bucket_remove(path.text, err);
}

static sm_status remove_object(void *all, const char *path, const char *name, const sm_stat *stat,
                               sm_error *err)
{
    (void)stat;
    return all || !is_ours(name) ? sm_bucket_remove(path, err) : SM_OK;
}

/* Leaves its claim. */
static sm_status empty(const char *folder, sm_error *err)
{
    return sm_bucket_settle(sm_storage_list(folder, true, remove_object, NULL, err), err);
}

static sm_status fail_blocked(const sm_output *output, const char *name, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "cannot write '%s' in %s, as other objects are in the way; choose another "
                   "output.dataset",
                   *name ? name : "/", output->path);
}

sm_status sm_zarr_bucket_claim(const sm_output *output, const sm_target *target, sm_error *err)
{
    const uint64_t bytes =
        sm_mul(sm_product(target->ndim, target->shard), sm_type_bytes(target->type));
    if (target->uploaded && bytes > SM_MOST_UPLOAD_BYTES / 8 * 7)
        return sm_fail(err, SM_INVALID,
                       "%s: objects of %s are too large to upload; choose smaller shards",
                       output->path, sm_show_bytes(bytes).text);
    sm_place place;
    SM_TRY(sm_zarr_bucket_probe(output->path, output->format, target->name, &place, err));
    if (place == SM_PLACE_BLOCKED) return fail_blocked(output, target->name, err);
    if (!target->uploaded) return SM_OK;

    const bool in_place = place == SM_PLACE_FREE;
    claim c = load_claim(output, target->name);
    sm_path folder, copy;
    sm_small_object found;
    SM_TRY(chunk_folder(output, target->name, in_place, &folder, err));
    SM_TRY(look_at(folder.text, CLAIM, &found, err));
    if (c.id[0] && c.in_place == in_place && strcmp(c.id, found.text) == 0) return SM_OK;

    uint64_t number;
    if (getrandom(&number, sizeof number, 0) < 0) return sm_fail_errno(err, "cannot draw a number");
    snprintf(c.id, sizeof c.id, "%016" PRIx64, number);
    SM_TRY(sm_bucket_settle(put_claim(folder.text, c.id, err), err));
    if (found.version[0] || !in_place) SM_TRY(empty(folder.text, err));
    SM_TRY(sm_path_print(&copy, err, "%s/%s/" CLAIM_COPY, output->staged, target->name));
    c.id[16] = in_place ? '+' : '-';
    return sm_file_save(copy.text, c.id, sizeof c.id, err);
}

typedef struct {
    const sm_target *target;
    unsigned char *bits;
} file_search;

static sm_status note_file(void *user, const char *path, const char *name, const sm_stat *stat,
                           sm_error *err)
{
    (void)path, (void)stat, (void)err;
    const file_search *s = user;
    uint64_t index[SM_MAX_DIMS], number = 0;
    if (!sm_zarr_key_parse(name, s->target->ndim, index)) return SM_OK;
    for (int a = 0; a < s->target->ndim; a++) {
        const uint64_t along = sm_ceil_div(s->target->shape[a], s->target->shard[a]);
        index[a] -= sm_target_offset(s->target, a) / s->target->shard[a];
        if (index[a] >= along) return SM_OK;
        number = number * along + index[a];
    }
    s->bits[number / 8] |= (unsigned char)(1 << number % 8);
    return SM_OK;
}

sm_status sm_zarr_bucket_find_files(const char *folder, const sm_target *target, sm_bytes *bits,
                                    sm_error *err)
{
    const sm_box whole = sm_box_whole(target->ndim, target->shape);
    SM_TRY(sm_bytes_reserve(bits, sm_grid_count(&whole, target->shard) / 8 + 1, err));
    return sm_storage_list(folder, true, note_file, &(file_search){target, bits->data}, err);
}

static sm_status discard_node(void *user, const char *staged, const char *last, sm_error *err)
{
    (void)last;
    const sm_output *output = user;
    const char *name = staged + strlen(output->staged);
    name += *name == '/';
    const claim c = load_claim(output, name);
    if (!c.id[0])
        return sm_zarr_node(staged, output->format) == SM_ZARR_GROUP
                   ? sm_folder_each(staged, discard_node, user, err)
                   : SM_OK;
    sm_path folder;
    sm_small_object found, metadata;
    SM_TRY(chunk_folder(output, name, c.in_place, &folder, err));
    SM_TRY(look_at(folder.text, CLAIM, &found, err));
    SM_TRY(look_at(folder.text, sm_zarr_array_file(output->format), &metadata, err));
    if (strcmp(found.text, c.id) != 0) return SM_OK;
    if (!metadata.version[0]) SM_TRY(empty(folder.text, err));
    return sm_bucket_settle(remove_in(folder.text, CLAIM, err), err);
}

sm_status sm_zarr_bucket_discard(const sm_output *output, sm_error *err)
{
    return discard_node((void *)output, output->staged, "", err);
}

/* One array on its way from being staged to its place. */
typedef struct {
    const sm_output *output;
    const sm_staged_array *array;
    sm_path staged, place, chunks;
    claim claim;
    bool due; /* it is not there yet, nor an equal coordinate */
    bool occupied;
    bool grows; /* its chunks join those that are there, and take the place of some */
} move;

/* Metadata that we uploaded has the mark of its staged file. */
static sm_status plan_move(const sm_output *output, const sm_staged_array *array, move *m,
                           sm_error *err)
{
    *m = (move){output, array, .claim = load_claim(output, array->name)};
    sm_path ours, theirs;
    sm_stat there;
    SM_TRY(sm_zarr_join(&m->staged, output->staged, array->name, err));
    SM_TRY(sm_zarr_join(&m->place, output->path, array->name, err));
    if (sm_zarr_node(m->staged.text, output->format) == SM_ZARR_GROUP) return SM_OK; /* an image */
    SM_TRY(chunk_folder(output, array->name, m->claim.in_place, &m->chunks, err));
    SM_TRY(sm_zarr_join(&ours, m->staged.text, sm_zarr_array_file(output->format), err));
    SM_TRY(sm_zarr_join(&theirs, m->place.text, sm_zarr_array_file(output->format), err));
    SM_TRY(sm_storage_stat(theirs.text, &there, err));
    m->grows = sm_zarr_is_growth(output, array->name);
    m->occupied = there.kind != SM_STORED_NOTHING;
    m->due = !m->occupied || (there.mark != sm_path_mark(ours.text) &&
                              (array->replace || !array->shared || m->grows));
    return SM_OK;
}

static sm_status check_move(move *m, sm_error *err)
{
    if (!m->due) return SM_OK;
    sm_small_object found = {{0}, {0}};
    sm_place place;
    if (m->claim.id[0]) SM_TRY(look_at(m->chunks.text, CLAIM, &found, err));
    if (strcmp(found.text, m->claim.id) != 0 ||
        sm_zarr_node(m->staged.text, m->output->format) != SM_ZARR_ARRAY)
        return sm_fail(err, SM_INVALID, "%s was removed or replaced after it was written",
                       m->place.text);
    if (m->grows) return sm_zarr_check_growth(m->output, m->array->name, err);
    SM_TRY(sm_zarr_bucket_probe(m->output->path, m->output->format, m->array->name, &place, err));
    if (place == SM_PLACE_FREE || (m->occupied && m->array->replace && !m->claim.in_place))
        return SM_OK;
    return sm_fail(err, SM_INVALID, "%s appeared while the job was running", m->place.text);
}

/* Readers find no array, rather than one with chunks of two. */
static sm_status withdraw(move *m, sm_error *err)
{
    if (!m->due || m->claim.in_place || m->grows) return SM_OK;
    SM_TRY(sm_bucket_settle(put_claim(m->place.text, "publishing", err), err));
    if (!m->occupied) return SM_OK;
    SM_TRY(remove_in(m->place.text, "zarr.json", err));
    return remove_in(m->place.text, ".zarray", err);
}

static sm_status bring_file(void *user, const char *path, const char *name, const sm_stat *stat,
                            sm_error *err)
{
    const move *m = user;
    if ((*name == '.' && strcmp(name, ".zattrs") != 0) || strcmp(name, CLAIM_COPY) == 0 ||
        strcmp(name, sm_zarr_array_file(m->output->format)) == 0)
        return SM_OK;
    sm_path to;
    SM_TRY(sm_zarr_join(&to, m->place.text, name, err));
    return sm_is_address(path) ? sm_bucket_copy(path, to.text, stat->bytes, err)
                               : sm_bucket_put_file(to.text, path, err);
}

static sm_status bring_values(move *m, sm_error *err)
{
    if (!m->due) return SM_OK;
    if (!m->claim.in_place && !m->grows) SM_TRY(empty(m->place.text, err));
    if (!m->claim.in_place && m->claim.id[0])
        SM_TRY(sm_storage_list(m->chunks.text, true, bring_file, m, err));
    return sm_storage_list(m->staged.text, true, bring_file, m, err);
}

static sm_status put_staged(const char *staged, const char *place, const char *name, sm_error *err)
{
    sm_path from, to;
    SM_TRY(sm_zarr_join(&from, staged, name, err));
    SM_TRY(sm_zarr_join(&to, place, name, err));
    return sm_bucket_settle(sm_bucket_put_file(to.text, from.text, err), err);
}

static sm_status bring_metadata(move *m, sm_error *err)
{
    if (sm_zarr_node(m->staged.text, m->output->format) == SM_ZARR_GROUP)
        return sm_zarr_publish_image(m->output, m->array->name, err);
    if (!m->due) return SM_OK;
    return put_staged(m->staged.text, m->place.text, sm_zarr_array_file(m->output->format), err);
}

static sm_status drop_claim(move *m, sm_error *err)
{
    return remove_in(m->place.text, CLAIM, err);
}

typedef struct {
    const sm_output *output;
    bool making; /* the groups that are missing */
} group_walk;

/* The deepest first, so that a new store appears last, and whole. */
static sm_status update_group(void *user, const char *staged, const char *last, sm_error *err)
{
    (void)last;
    const group_walk *w = user;
    const sm_output *output = w->output;
    if (sm_zarr_node(staged, output->format) != SM_ZARR_GROUP) return SM_OK;
    SM_TRY(sm_folder_each(staged, update_group, user, err));
    sm_path place, spare;
    SM_TRY(sm_path_print(&place, err, "%s%s", output->path, staged + strlen(output->staged)));
    SM_TRY(sm_path_print(&spare, err, "%s.json", output->staged));
    static const char *const v2[] = {".zattrs", ".zmetadata", ".zgroup", NULL}, *const v3[] = {
                                                                                    "zarr.json",
                                                                                    NULL};
    const bool missing = w->making && !sm_zarr_node(place.text, output->format);
    SM_TRY(sm_storage_check(SM_OK, err));
    for (const char *const *name = output->format == SM_FORMAT_ZARR3 ? v3 : v2; missing && *name;
         name++)
        SM_TRY(put_staged(staged, place.text, *name, err));
    return sm_zarr_reconsolidate(place.text, spare.text, err);
}

static sm_status each_move(const sm_output *output, const sm_staged_array *arrays, size_t count,
                           sm_status (*step)(move *, sm_error *), sm_error *err)
{
    sm_status rc = SM_OK;
    for (size_t i = 0; rc == SM_OK && i < count; i++) {
        move m;
        rc = plan_move(output, &arrays[i], &m, err);
        if (rc == SM_OK) rc = step(&m, err);
    }
    return sm_storage_check(sm_bucket_settle(rc, err), err);
}

static sm_status move_all(const sm_output *output, const sm_staged_array *arrays, size_t count,
                          sm_error *err)
{
    bool replaces = false;
    for (size_t i = 0; i < count; i++) replaces |= arrays[i].replace;
    SM_TRY(each_move(output, arrays, count, withdraw, err));
    if (replaces) SM_TRY(update_group(&(group_walk){output, false}, output->staged, "", err));
    SM_TRY(each_move(output, arrays, count, bring_values, err));
    SM_TRY(each_move(output, arrays, count, bring_metadata, err));
    SM_TRY(update_group(&(group_walk){output, true}, output->staged, "", err));
    SM_TRY(each_move(output, arrays, count, drop_claim, err));
    sm_path staged;
    SM_TRY(chunk_folder(output, "", false, &staged, err));
    return sm_bucket_settle(sm_storage_list(staged.text, true, remove_object, &staged, err), err);
}

/* Once anything has moved, no failure is a reason to give the rest up. */
sm_status sm_zarr_bucket_publish(const sm_output *output, const sm_staged_array *arrays,
                                 size_t count, sm_error *err)
{
    sm_storage_forget();
    sm_status rc = each_move(output, arrays, count, check_move, err);
    if (rc == SM_INVALID && !sm_storage_has_failed()) return rc;
    if (rc == SM_OK) rc = move_all(output, arrays, count, err);
    return rc == SM_OK ? rc : (err->code = SM_FAILED);
}
