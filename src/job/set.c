/* Changing a job by KEY=VALUE. */
#include "job/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* One KEY=VALUE on its way into the tree. */
typedef struct {
    const char *parts[SM_JOB_MAX_DEPTH];
    int count;
    sm_yaml value;
    sm_arena *arena;
    sm_error *err;
} setting;

static bool has_key(const sm_yaml *node, const char *key)
{
    return strcasecmp(node->key, key) == 0;
}

static sm_status split_key(setting *set, const char *key)
{
    char *rest = sm_arena_copy(set->arena, key, strlen(key));
    if (!rest) return sm_fail_memory(set->err);
    while (rest) {
        const char *part = strsep(&rest, ".");
        if (!*part)
            return sm_fail_yaml(set->err, set->value.place,
                                "the key has an empty part; write it like resources.memory=2GiB");
        if (set->count == SM_JOB_MAX_DEPTH)
            return sm_fail_yaml(set->err, set->value.place, "the key has more than %d parts",
                                SM_JOB_MAX_DEPTH);
        set->parts[set->count++] = part;
    }
    return SM_OK;
}

/* Whether YAML's reading of a value is the one meant. {stem} is a mapping to YAML alone. */
static bool is_meant(const sm_yaml *parsed, const char *key, const char *text)
{
    if (*text == '[') return parsed->kind == SM_YAML_LIST;
    if (*text != '{') return parsed->kind == SM_YAML_TEXT;
    return parsed->kind == SM_YAML_MAP &&
           (parsed->count != 1 || strchr(text, ':') || strcasecmp(key, "statistics") == 0 ||
            strcasecmp(key, "output.arrays") == 0);
}

static sm_status parse_value(setting *set, const char *key, const char *value)
{
    /* The first line of `compute` keeps its indentation, like the others. */
    if (strcasecmp(key, "compute") != 0) value += strspn(value, " \t");
    size_t bytes = strlen(value);
    while (bytes && strchr(" \t\r\n", value[bytes - 1])) bytes--;
    const char *text = sm_arena_copy(set->arena, value, bytes);
    if (!text) return sm_fail_memory(set->err);
    set->value.text = text;
    set->value.null = bytes == 0 || strcasecmp(text, "null") == 0;
    if (!bytes || !strchr("[{\"'", *text)) return SM_OK;

    sm_yaml parsed;
    const sm_status rc = sm_yaml_parse(text, "", &set->value.place, set->arena, &parsed, set->err);
    if (rc == SM_OK && is_meant(&parsed, key, text)) set->value = parsed;
    return rc == SM_INVALID ? SM_OK : rc;
}

/* Whether an item's key is the user's own word, in which letter case counts. */
static bool is_user_named(const setting *set, int depth, const sm_yaml *map, const sm_yaml *item)
{
    const char *top = set->parts[0];
    if (strcasecmp(top, "inputs") == 0 && depth <= 2) return depth == 1;
    if (strcasecmp(top, "output") == 0 && depth == 3) return false;
    if (strcasecmp(top, "output") == 0 && (has_key(map, "arrays") || has_key(map, "attrs")))
        return true;
    if (!has_key(map, "statistics"))
        return has_key(map, "select") || has_key(map, "chunks") || has_key(map, "shards");
    for (size_t i = 0; i < item->count; i++)
        if (has_key(&item->items[i], "op")) return true;
    return false;
}

/* The position of the item that the key's part at `depth` names; `count` for a new one. */
static sm_status find_item(const setting *set, int depth, const sm_yaml *node, size_t *at)
{
    const char *part = set->parts[depth];
    if (node->kind == SM_YAML_LIST) {
        *at = part[strspn(part, "0123456789")] ? SIZE_MAX : strtoul(part, NULL, 10);
        if (*at <= node->count) return SM_OK;
        return sm_fail_yaml(set->err, set->value.place,
                            "%s is a list of %zu, so a position from 0 to %zu must follow it, not "
                            "\"%.80s\"",
                            node->key, node->count, node->count, part);
    }
    for (*at = 0; *at < node->count; ++*at) {
        const sm_yaml *item = &node->items[*at];
        if (is_user_named(set, depth, node, item) ? strcmp(item->key, part) == 0
                                                  : has_key(item, part))
            break;
    }
    return SM_OK;
}

/* Turns a node that is still text into one that can hold items. */
static sm_status open_node(const setting *set, sm_yaml *node)
{
    sm_yaml opened = {.kind = has_key(node, "steps") ? SM_YAML_LIST : SM_YAML_MAP,
                      .key = node->key,
                      .text = "",
                      .place = set->value.place};
    if (!node->null && !has_key(node, "compressor"))
        return sm_fail_yaml(
            set->err, set->value.place, "%s is %s (%s), which has no keys; set it as a whole",
            *node->key ? node->key : "the item", sm_show_yaml(node).text, node->place.where);
    if (!node->null) {
        SM_TRY(SM_PUSH(set->arena, opened.items, opened.count, set->err));
        opened.items[0] = *node;
        opened.items[0].key = "name";
    }
    *node = opened;
    return SM_OK;
}

/* Changes `node` but none of the items that it had, which others may share. */
static sm_status set_below(const setting *set, int depth, sm_yaml *node)
{
    if (depth == set->count) {
        const char *key = node->key;
        *node = set->value;
        node->key = key;
        return SM_OK;
    }
    if (node->kind == SM_YAML_TEXT) SM_TRY(open_node(set, node));
    size_t at;
    sm_yaml *items;
    SM_TRY(find_item(set, depth, node, &at));
    SM_TRY(SM_NEW(set->arena, items, node->count + 1, set->err));
    if (node->count) memcpy(items, node->items, node->count * sizeof *items);
    if (at == node->count)
        items[node->count++] = (sm_yaml){.null = true, .key = set->parts[depth], .text = ""};
    node->items = items;
    return set_below(set, depth + 1, &items[at]);
}

sm_status sm_job_set(sm_job *job, const char *key, const char *value, sm_error *err)
{
    setting set = {.value = {.key = "", .place.line = ""}, .arena = &job->arena, .err = err};
    const char **where = &set.value.place.where;
    SM_TRY(sm_arena_print(set.arena, where, err, "%.200s=%.200s", key, value));
    SM_TRY(
        sm_arena_print(set.arena, where, err, "%s", sm_show_excerpt(*where, strlen(*where)).text));
    if (strlen(value) > SM_JOB_MAX_BYTES)
        return sm_fail_yaml(err, set.value.place, "the value is larger than %s",
                            sm_show_bytes(SM_JOB_MAX_BYTES).text);
    SM_TRY(split_key(&set, key));
    SM_TRY(parse_value(&set, key, value));

    sm_yaml root = job->root;
    SM_TRY(set_below(&set, 0, &root));
    SM_TRY(sm_yaml_check_size(&root, err));
    job->root = root;
    return SM_OK;
}
