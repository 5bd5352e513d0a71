#include "job/yaml.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { EXCERPT_BYTES = 120 };

void sm_error_set_yaml(sm_error *err, sm_yaml_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = SM_INVALID;
    sm_error_prefix(err, "%s", place.where);
    if (*place.line) sm_error_append(err, "\n    %s", place.line);
}

sm_phrase sm_show_excerpt(const char *text, size_t bytes)
{
    sm_phrase phrase = {""};
    size_t used = 0;
    while (used < bytes && used < EXCERPT_BYTES) {
        const size_t length = (size_t)sm_utf8_length(text + used);
        const bool control = (unsigned char)text[used] < ' ' || text[used] == 0x7F;
        if (length && !control)
            memcpy(phrase.text + used, text + used, length);
        else
            phrase.text[used] = control ? ' ' : '?';
        used += length ? length : 1;
    }
    if (used < bytes) memcpy(phrase.text + used, "...", sizeof "...");
    return phrase;
}

sm_phrase sm_show_yaml(const sm_yaml *node)
{
    if (node->kind == SM_YAML_LIST)
        return node->count ? (sm_phrase){"a list"} : (sm_phrase){"an empty list"};
    if (node->kind == SM_YAML_MAP)
        return node->count ? (sm_phrase){"a mapping"} : (sm_phrase){"an empty mapping"};
    if (!*node->text) return (sm_phrase){"nothing"};
    sm_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "\"%.200s\"",
             sm_show_excerpt(node->text, strlen(node->text)).text);
    return phrase;
}

sm_yaml *sm_yaml_find(const sm_yaml *map, const char *key)
{
    for (size_t i = 0; map->kind == SM_YAML_MAP && i < map->count; i++)
        if (strcmp(map->items[i].key, key) == 0) return &map->items[i];
    return NULL;
}

typedef struct {
    size_t nodes, bytes;
} tally;

static sm_status measure(const sm_yaml *node, int depth, tally *sum, sm_error *err)
{
    const size_t key_bytes = strlen(node->key);
    sum->bytes += key_bytes + strlen(node->text);
    if (key_bytes > SM_JOB_MAX_KEY_BYTES)
        return sm_fail_yaml(err, node->place, "a key is longer than %d bytes",
                            SM_JOB_MAX_KEY_BYTES);
    if (++sum->nodes > SM_JOB_MAX_NODES)
        return sm_fail_yaml(err, node->place,
                            "with its aliases expanded, the job has more than %d values",
                            SM_JOB_MAX_NODES);
    if (sum->bytes > SM_JOB_MAX_EXPANDED_BYTES)
        return sm_fail_yaml(err, node->place,
                            "with its aliases expanded, the job is larger than %s",
                            sm_show_bytes(SM_JOB_MAX_EXPANDED_BYTES).text);
    if (node->kind != SM_YAML_TEXT && depth >= SM_JOB_MAX_DEPTH)
        return sm_fail_yaml(err, node->place, "the job is nested more than %d levels deep",
                            SM_JOB_MAX_DEPTH);
    for (size_t i = 0; i < node->count; i++) SM_TRY(measure(&node->items[i], depth + 1, sum, err));
    return SM_OK;
}

sm_status sm_yaml_check_size(const sm_yaml *root, sm_error *err)
{
    tally sum = {0};
    return measure(root, 0, &sum, err);
}
