/* A job as one run of bytes. The environment is read while packing, so all ranks see the same.
 *
 * A node is a header; its key and its text; its `where` and `line`, unless they are those of the
 * node before; the name and text of its origin, if it has one; and then its items.
 * Each text ends with a NUL. */
#include "job/spec.h"
#include "job/yaml.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    uint32_t count, origin_start;
    uint16_t kind, origin_style;
    uint8_t null, quoted, has_place, has_origin;
} header;

typedef struct {
    sm_text *packed;
    const sm_yaml *compute; /* or NULL */
    sm_yaml_place place;    /* the last one written */
    size_t text_bytes;      /* of the values so far */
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
static sm_status expand_home(packer *out, const sm_yaml *node, const char **rest)
{
    const size_t bytes = strcspn(*rest, "/");
    const char *home = home_of(sm_show_excerpt(*rest + 1, bytes - 1).text);
    if (!home && bytes == 1)
        return sm_fail_yaml(out->err, node->place, "cannot expand ~, as HOME is not set");
    if (!home) return SM_OK;
    append_value(out, home, strlen(home));
    *rest += bytes;
    return SM_OK;
}

bool sm_variable_name(const char *text, sm_phrase *name)
{
    const char *start = text + 2;
    const size_t bytes =
        strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    *name = (sm_phrase){""};
    if (bytes == 0 || bytes >= sizeof name->text || start[bytes] != '}') return false;
    memcpy(name->text, start, bytes);
    return true;
}

void sm_yaml_append_unescaped(sm_text *text, const char *value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        sm_text_append(text, &value[i], 1);
        i += value[i] == '$' && value[i + 1] == '$';
    }
}

static sm_status expand_variable(packer *out, const sm_yaml *node, const char **rest)
{
    sm_phrase name;
    if (!sm_variable_name(*rest, &name))
        return sm_fail_yaml(out->err, node->place, SM_VARIABLE_MISSPELT);
    const char *value = getenv(name.text);
    if (!value) return sm_fail_yaml(out->err, node->place, SM_VARIABLE_UNSET, name.text);
    append_value(out, value, strlen(value));
    *rest += strlen(name.text) + strlen("${}");
    return SM_OK;
}

static sm_status expand(packer *out, const sm_yaml *node)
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
    return sm_fail_yaml(out->err, node->place,
                        "with its variables expanded, the job is larger than %s",
                        sm_show_bytes(SM_JOB_MAX_EXPANDED_BYTES).text);
}

static void append_text(packer *out, const char *text)
{
    sm_text_append(out->packed, text, strlen(text) + 1);
}

/* Appends an item for each variable that a text names and that is set, and counts them. */
static uint32_t pack_variables(packer *out, const char *text)
{
    uint32_t count = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        sm_phrase spelt = {""}, name;
        const int bytes = (int)strcspn(*entry, "=");
        sm_phrase_append(&spelt, "${%.*s}", bytes, *entry);
        if (!(*entry)[bytes] || !sm_variable_name(spelt.text, &name) || !strstr(text, spelt.text))
            continue;
        const header head = {.kind = SM_YAML_TEXT};
        sm_text_append(out->packed, &head, sizeof head);
        append_text(out, name.text);
        append_text(out, *entry + bytes + 1);
        count++;
    }
    return count;
}

static sm_status pack_node(packer *out, const sm_yaml *node)
{
    const bool is_compute = node == out->compute;
    const sm_text_origin *origin = is_compute ? node->origin : NULL;
    header head = {.count = (uint32_t)node->count,
                   .origin_start = origin ? (uint32_t)origin->start : 0,
                   .kind = (uint16_t)node->kind,
                   .origin_style = origin ? (uint16_t)origin->style : 0,
                   .null = node->null,
                   .quoted = node->quoted,
                   .has_place = !sm_same_text(node->place.where, out->place.where),
                   .has_origin = origin != NULL};
    const size_t start = out->packed->size;
    sm_text_append(out->packed, &head, sizeof head);
    append_text(out, node->key);
    if (!is_compute) SM_TRY(expand(out, node));
    append_text(out, is_compute ? node->text : "");
    if (head.has_place) {
        out->place = node->place;
        append_text(out, node->place.where);
        append_text(out, node->place.line);
    }
    if (origin) {
        append_text(out, origin->name);
        append_text(out, origin->text);
    }
    if (is_compute) {
        head.count = pack_variables(out, node->text);
        SM_TRY(sm_text_check(out->packed, out->err));
        memcpy(out->packed->data + start, &head, sizeof head);
    }
    for (size_t i = 0; i < node->count; i++) SM_TRY(pack_node(out, &node->items[i]));
    return SM_OK;
}

sm_status sm_job_pack(const sm_job *job, sm_text *packed, sm_error *err)
{
    packer out = {.packed = packed, .err = err};
    for (size_t i = 0; i < job->root.count; i++) {
        const sm_yaml *item = &job->root.items[i];
        if (item->kind == SM_YAML_TEXT && strcasecmp(item->key, "compute") == 0) out.compute = item;
    }
    SM_TRY(pack_node(&out, &job->root));
    return sm_text_check(packed, err);
}

typedef struct {
    const char *next, *end;
    sm_yaml_place place;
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

static sm_status unpack_node(unpacker *in, int depth, const char *list_key, sm_yaml *node)
{
    header head;
    if (depth > SM_JOB_MAX_DEPTH || (size_t)(in->end - in->next) < sizeof head)
        return fail_damaged(in->err);
    memcpy(&head, in->next, sizeof head);
    in->next += sizeof head;
    if (head.kind > SM_YAML_MAP || head.count > SM_JOB_MAX_NODES) return fail_damaged(in->err);

    *node = (sm_yaml){.kind = (sm_yaml_kind)head.kind,
                      .null = head.null,
                      .quoted = head.quoted,
                      .count = head.count};
    SM_TRY(take_text(in, &node->key));
    SM_TRY(take_text(in, &node->text));
    if (head.has_place) {
        SM_TRY(take_text(in, &in->place.where));
        SM_TRY(take_text(in, &in->place.line));
    }
    if (head.has_origin) {
        sm_text_origin *origin;
        SM_TRY(SM_NEW(in->arena, origin, 1, in->err));
        *origin = (sm_text_origin){.start = head.origin_start, .style = (char)head.origin_style};
        SM_TRY(take_text(in, &origin->name));
        SM_TRY(take_text(in, &origin->text));
        node->origin = origin;
    }
    node->place = in->place;
    if (list_key) node->key = list_key;

    SM_TRY(SM_NEW(in->arena, node->items, node->count, in->err));
    const char *key = node->kind == SM_YAML_LIST ? node->key : NULL;
    for (size_t i = 0; i < node->count; i++)
        SM_TRY(unpack_node(in, depth + 1, key, &node->items[i]));
    return SM_OK;
}

sm_status sm_yaml_unpack(const sm_text *packed, sm_arena *arena, sm_yaml *root, sm_error *err)
{
    const char *copy = sm_arena_copy(arena, packed->data, packed->size);
    if (!copy) return sm_fail_memory(err);
    unpacker in = {copy, copy + packed->size, {"job", ""}, arena, err};
    return unpack_node(&in, 0, NULL, root);
}
