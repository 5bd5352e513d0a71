/* A job as one run of bytes. The environment is read while packing, so all ranks see the same.
 *
 * A node is a header; its key and its text; its `where` and `line`, unless they are those of the
 * node before; and then its items. Each text ends with a NUL. */
#include "job/node.h"
#include "job/spec.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint32_t count;
    uint16_t kind;
    uint8_t null, has_place;
} header;

typedef struct {
    sm_text *packed;
    sm_place place;    /* the last one written */
    size_t text_bytes; /* of the values so far */
    sm_error *err;
} packer;

static void append_value(packer *out, const char *text, size_t bytes)
{
    out->text_bytes += bytes;
    if (out->text_bytes <= SM_JOB_MAX_EXPANDED_BYTES) sm_text_append(out->packed, text, bytes);
}

/* The home folder of `user`, or our own for "". NULL if there is none. */
static const char *home_of(const char *user)
{
    const char *home = *user ? NULL : getenv("HOME");
    if (home && *home) return home;
    const struct passwd *entry = *user ? getpwnam(user) : getpwuid(getuid());
    return entry ? entry->pw_dir : NULL;
}

/* As in a shell, ~word stays as it is where there is no such user. */
static sm_status expand_home(packer *out, const sm_node *node, const char **rest)
{
    const size_t bytes = strcspn(*rest, "/");
    const char *home = home_of(sm_show_excerpt(*rest + 1, bytes - 1).text);
    if (!home && bytes == 1)
        return sm_fail_at(out->err, node->place, "cannot expand ~, as HOME is not set");
    if (!home) return SM_OK;
    append_value(out, home, strlen(home));
    *rest += bytes;
    return SM_OK;
}

static sm_status expand_variable(packer *out, const sm_node *node, const char **rest)
{
    const char *start = *rest + 2;
    const size_t bytes =
        strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    sm_phrase name = {""};
    if (bytes == 0 || bytes >= sizeof name.text || start[bytes] != '}')
        return sm_fail_at(out->err, node->place,
                          "a variable is written ${NAME}, with letters, digits and _ in the name; "
                          "write $$ for a dollar sign");
    memcpy(name.text, start, bytes);
    const char *value = getenv(name.text);
    if (!value)
        return sm_fail_at(out->err, node->place,
                          "the environment variable %s is not set; export it, or write $$ for a "
                          "dollar sign",
                          name.text);
    append_value(out, value, strlen(value));
    *rest = start + bytes + 1;
    return SM_OK;
}

static sm_status expand(packer *out, const sm_node *node)
{
    const char *rest = node->text;
    if (*rest == '~')
        SM_TRY(expand_home(out, node, &rest));
    else if (rest[0] == '$' && rest[1] == '~')
        rest++;
    while (*rest) {
        if (rest[0] == '$' && rest[1] == '{') {
            SM_TRY(expand_variable(out, node, &rest));
            continue;
        }
        if (rest[0] == '$' && rest[1] == '$') rest++;
        const size_t bytes = 1 + strcspn(rest + 1, "$");
        append_value(out, rest, bytes);
        rest += bytes;
    }
    if (out->text_bytes <= SM_JOB_MAX_EXPANDED_BYTES) return SM_OK;
    return sm_fail_at(out->err, node->place,
                      "with its variables expanded, the job is larger than %s",
                      sm_show_bytes(SM_JOB_MAX_EXPANDED_BYTES).text);
}

static void append_text(packer *out, const char *text)
{
    sm_text_append(out->packed, text, strlen(text) + 1);
}

static sm_status pack_node(packer *out, const sm_node *node)
{
    const header head = {.count = (uint32_t)node->count,
                         .kind = (uint16_t)node->kind,
                         .null = node->null,
                         .has_place = !sm_same_text(node->place.where, out->place.where)};
    sm_text_append(out->packed, &head, sizeof head);
    append_text(out, node->key);
    SM_TRY(expand(out, node));
    append_text(out, "");
    if (head.has_place) {
        out->place = node->place;
        append_text(out, node->place.where);
        append_text(out, node->place.line);
    }
    for (size_t i = 0; i < node->count; i++) SM_TRY(pack_node(out, &node->items[i]));
    return SM_OK;
}

sm_status sm_job_pack(const sm_job *job, sm_text *packed, sm_error *err)
{
    packer out = {.packed = packed, .err = err};
    SM_TRY(pack_node(&out, &job->root));
    return sm_text_check(packed, err);
}

typedef struct {
    const char *next, *end;
    sm_place place;
    sm_arena *arena;
    sm_error *err;
} unpacker;

#define fail_damaged(err) sm_fail(err, SM_INVALID, "the job was damaged on its way between ranks")

static sm_status take_text(unpacker *in, const char **text)
{
    const char *nul = memchr(in->next, '\0', (size_t)(in->end - in->next));
    if (!nul) return fail_damaged(in->err);
    *text = in->next;
    in->next = nul + 1;
    return SM_OK;
}

static sm_status unpack_node(unpacker *in, int depth, const char *list_key, sm_node *node)
{
    header head;
    if (depth > SM_JOB_MAX_DEPTH || (size_t)(in->end - in->next) < sizeof head)
        return fail_damaged(in->err);
    memcpy(&head, in->next, sizeof head);
    in->next += sizeof head;
    if (head.kind > SM_NODE_MAP || head.count > SM_JOB_MAX_NODES) return fail_damaged(in->err);

    *node = (sm_node){.kind = (sm_node_kind)head.kind, .null = head.null, .count = head.count};
    SM_TRY(take_text(in, &node->key));
    SM_TRY(take_text(in, &node->text));
    if (head.has_place) {
        SM_TRY(take_text(in, &in->place.where));
        SM_TRY(take_text(in, &in->place.line));
    }
    node->place = in->place;
    if (list_key) node->key = list_key;

    SM_TRY(SM_NEW(in->arena, node->items, node->count, in->err));
    const char *key = node->kind == SM_NODE_LIST ? node->key : NULL;
    for (size_t i = 0; i < node->count; i++)
        SM_TRY(unpack_node(in, depth + 1, key, &node->items[i]));
    return SM_OK;
}

sm_status sm_node_unpack(const sm_text *packed, sm_arena *arena, sm_node *root, sm_error *err)
{
    const char *copy = sm_arena_copy(arena, packed->data, packed->size);
    if (!copy) return sm_fail_memory(err);
    unpacker in = {copy, copy + packed->size, {"job", ""}, arena, err};
    return unpack_node(&in, 0, NULL, root);
}
