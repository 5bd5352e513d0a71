/* YAML text to a tree of nodes. The only file that knows libyaml. */
#include "base/checked.h"
#include "job/yaml.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

typedef struct {
    const char *name;
    sm_yaml node;
} anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    const char *text, *name;
    const sm_yaml_place *fixed;
    const char *line; /* the start of line `line_index`, to which `place` belongs */
    size_t line_index;
    sm_yaml_place place;
    anchor *anchors;
    size_t anchor_count, node_count;
    sm_arena *arena;
    sm_error *err;
} loader;

static void seek_line(loader *in, size_t index)
{
    if (index < in->line_index) {
        in->line = in->text;
        in->line_index = 0;
    }
    for (; in->line_index < index; in->line_index++) {
        const char *end = strchr(in->line, '\n');
        if (!end || !end[1]) break;
        in->line = end + 1;
    }
}

/* Points `place` at a line, counted from 0. Nodes on one line share its texts. */
static sm_status locate(loader *in, size_t index)
{
    if (in->fixed) in->place = *in->fixed;
    if (in->fixed || (in->place.where && index == in->line_index)) return SM_OK;
    seek_line(in, index);
    const char *start = in->line + strspn(in->line, " \t");
    SM_TRY(sm_arena_print(in->arena, &in->place.line, in->err, "%s",
                          sm_show_excerpt(start, strcspn(start, "\n")).text));
    return sm_arena_print(in->arena, &in->place.where, in->err, "%s:%zu", in->name,
                          in->line_index + 1);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The likely cure for a line that YAML cannot parse, judged by the value on it. */
static const char *advise(const char *line)
{
    const char *value = strstr(line, ": ");
    value = value ? value + 2 : line + strspn(line, "- ");
    const size_t length = strlen(value);
    if (starts_with(line, "```")) return "; remove the Markdown fence around the job";
    if (strcasestr(line, "compute:"))
        return "; write compute: | and the lines below it, all indented alike";
    if (strchr(value, '*'))
        return "; YAML takes a leading * for an alias, so quote the value, as in \"*.h5\"";
    if (strchr(value, '\\') && strchr(value, '"'))
        return "; to keep a backslash, quote the value with ' instead of \"";
    if (strstr(value, "${") || strcasestr(value, "{stem}") || strcasestr(value, "{name}") ||
        strcasestr(value, "{parent}") || strcasestr(value, "{array}") ||
        (*value == '{' && !strchr(value, ':')))
        return "; YAML takes { for a mapping, so quote the value, as in \"{stem}.zarr\"";
    if (strchr(value, ':') || (length && strchr("[@`%!&|>", *value)))
        return "; check the brackets, and quote the value if it is text, as in \"[0, 3], :\"";
    return "; check the indentation, and that a colon and a space follow each key";
}

/* Text pasted from a page can have a no-break space where YAML needs a plain one, which it notices
 * only later. Gives the first line with one there, or SIZE_MAX. */
static size_t line_with_false_space(const char *text)
{
    size_t index = 0;
    bool in_comment = false;
    for (const char *at = text; *at; at++) {
        index += *at == '\n';
        in_comment = *at == '#' || (in_comment && *at != '\n');
        if (!in_comment && strchr(":-\n ", *at) && starts_with(at + 1, "\xC2\xA0")) return index;
    }
    return SIZE_MAX;
}

static sm_status fail_syntax(loader *in)
{
    const yaml_parser_t *parser = &in->parser;
    if (parser->error == YAML_MEMORY_ERROR) return sm_fail_memory(in->err);
    size_t index = parser->problem_mark.line;
    if (parser->error == YAML_READER_ERROR)
        for (size_t at = 0; at < parser->problem_offset && in->text[at]; at++)
            index += in->text[at] == '\n';
    const size_t pasted = line_with_false_space(in->text);
    SM_TRY(locate(in, sm_min(index, pasted)));
    if (pasted <= index)
        return sm_fail_yaml(
            in->err, in->place,
            "this line holds a no-break space, which YAML takes for text; retype it");

    const char *context = parser->context ? parser->context : "";
    const bool in_flow = strstr(context, "flow"), in_quotes = strstr(context, "quoted");
    if (!in_flow && !in_quotes && memchr(in->line, '\t', strspn(in->line, " \t")))
        return sm_fail_yaml(in->err, in->place,
                            "this line is indented with a tab, which YAML forbids; use spaces");

    /* What was left open is noticed only on a later line. */
    if (in_flow || in_quotes || strstr(context, "simple key"))
        SM_TRY(locate(in, parser->context_mark.line));
    const bool unclosed = in_quotes && !strstr(parser->problem, "escape");
    return sm_fail_yaml(in->err, in->place, "not valid YAML (%s)%s", parser->problem,
                        unclosed ? "; close the quote" : advise(in->place.line));
}

static sm_status advance(loader *in)
{
    yaml_event_delete(&in->event);
    if (!yaml_parser_parse(&in->parser, &in->event)) return fail_syntax(in);
    return locate(in, in->event.start_mark.line);
}

static sm_status count_node(loader *in)
{
    if (++in->node_count <= SM_JOB_MAX_NODES) return SM_OK;
    return sm_fail_yaml(in->err, in->place,
                        "the job has more than %d values; a long list of files fits in files_from",
                        SM_JOB_MAX_NODES);
}

static sm_status check_tag(const loader *in, const yaml_char_t *tag)
{
    static const char prefix[] = "tag:yaml.org,2002:";
    static const char *const known[] = {"str", "int", "float", "bool", "null", "seq", "map"};
    const char *name = (const char *)tag;
    if (!name) return SM_OK;
    for (size_t i = 0; starts_with(name, prefix) && i < SM_COUNT(known); i++)
        if (strcmp(name + strlen(prefix), known[i]) == 0) return SM_OK;
    return sm_fail_yaml(in->err, in->place,
                        "the YAML tag %s has no meaning in a job; remove it, or quote the value",
                        sm_show_excerpt(name, strlen(name)).text);
}

static sm_status load_scalar(loader *in, sm_yaml *node)
{
    const char *value = (const char *)in->event.data.scalar.value;
    const size_t bytes = in->event.data.scalar.length;
    SM_TRY(check_tag(in, in->event.data.scalar.tag));
    if (strlen(value) != bytes) return sm_fail_yaml(in->err, in->place, "text cannot hold a NUL");
    const char *tag = (const char *)in->event.data.scalar.tag;
    node->quoted = tag ? strcmp(tag, YAML_STR_TAG) == 0
                       : in->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->null = in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                 (bytes == 0 || strcmp(value, "~") == 0 || strcasecmp(value, "null") == 0);
    node->text = sm_arena_copy(in->arena, value, bytes);
    return node->text ? SM_OK : sm_fail_memory(in->err);
}

static sm_status load_alias(const loader *in, sm_yaml *node)
{
    const char *name = (const char *)in->event.data.alias.anchor;
    for (size_t i = in->anchor_count; i-- > 0;) {
        if (strcmp(in->anchors[i].name, name) != 0) continue;
        *node = in->anchors[i].node;
        return SM_OK;
    }
    return sm_fail_yaml(
        in->err, in->place,
        "YAML takes *%.80s for an alias, but no such anchor ends before it; if it is "
        "a pattern, quote the value",
        name);
}

static sm_status append(const loader *in, sm_yaml *parent, const sm_yaml *item)
{
    if (parent->kind == SM_YAML_MAP && parent->count == SM_JOB_MAX_KEYS)
        return sm_fail_yaml(in->err, item->place, "a mapping has more than %d keys",
                            SM_JOB_MAX_KEYS);
    SM_TRY(SM_PUSH(in->arena, parent->items, parent->count, in->err));
    parent->items[parent->count - 1] = *item;
    return SM_OK;
}

static sm_status load_node(loader *in, int depth, sm_yaml *node);

static sm_status load_list(loader *in, int depth, sm_yaml *list)
{
    list->kind = SM_YAML_LIST;
    SM_TRY(check_tag(in, in->event.data.sequence_start.tag));
    for (;;) {
        sm_yaml item;
        SM_TRY(advance(in));
        if (in->event.type == YAML_SEQUENCE_END_EVENT) return SM_OK;
        SM_TRY(load_node(in, depth + 1, &item));
        SM_TRY(append(in, list, &item));
    }
}

/* Adds the keys of `source` that the mapping lacks. */
static sm_status merge_map(loader *in, sm_yaml *map, const sm_yaml *source)
{
    if (source->kind != SM_YAML_MAP)
        return sm_fail_yaml(in->err, source->place, "<< merges a mapping or a list of them, not %s",
                            sm_show_yaml(source).text);
    SM_TRY(count_node(in));
    for (size_t i = 0; i < source->count; i++) {
        SM_TRY(count_node(in));
        if (!sm_yaml_find(map, source->items[i].key)) SM_TRY(append(in, map, &source->items[i]));
    }
    return SM_OK;
}

static sm_status merge(loader *in, sm_yaml *map, const sm_yaml *sources)
{
    if (sources->kind != SM_YAML_LIST) return merge_map(in, map, sources);
    for (size_t i = 0; i < sources->count; i++) SM_TRY(merge_map(in, map, &sources->items[i]));
    return SM_OK;
}

/* Notes where the text of the scalar just loaded begins, past its anchor, tag, quote or |. */
static sm_status note_origin(const loader *in, sm_yaml *node)
{
    const char *start = in->line;
    for (size_t column = 0; *start && column < in->event.start_mark.column; column++) {
        start++;
        while ((*start & 0xC0) == 0x80) start++;
    }
    while (*start && strchr("&!#", *start)) {
        start += strcspn(start, *start == '#' ? "\n" : " \t\n");
        start += strspn(start, " \t\n");
    }
    sm_text_origin *origin;
    SM_TRY(SM_NEW(in->arena, origin, 1, in->err));
    if (in->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE && *start) origin->style = *start++;
    if (origin->style == '|' || origin->style == '>') start += strcspn(start, "\n");
    origin->name = in->name;
    origin->text = in->text;
    origin->start = (size_t)(start - in->text);
    node->origin = origin;
    return SM_OK;
}

static sm_status load_entry(loader *in, int depth, sm_yaml *entry)
{
    sm_yaml key;
    SM_TRY(load_node(in, depth, &key));
    if (key.kind != SM_YAML_TEXT || !*key.text)
        return sm_fail_yaml(in->err, key.place,
                            "YAML finds %s where a key should be; if this is text, quote the value",
                            sm_show_yaml(&key).text);
    if (strlen(key.text) > SM_JOB_MAX_KEY_BYTES)
        return sm_fail_yaml(in->err, key.place, "a key is longer than %d bytes",
                            SM_JOB_MAX_KEY_BYTES);
    SM_TRY(advance(in));
    SM_TRY(load_node(in, depth, entry));
    entry->key = key.text;
    entry->place = key.place;
    const bool is_compute = depth == 1 && strcasecmp(key.text, "compute") == 0;
    if (!is_compute || in->fixed || in->event.type != YAML_SCALAR_EVENT) return SM_OK;
    return note_origin(in, entry);
}

static sm_status load_map(loader *in, int depth, sm_yaml *map)
{
    sm_yaml merged = {0};
    map->kind = SM_YAML_MAP;
    SM_TRY(check_tag(in, in->event.data.mapping_start.tag));
    for (;;) {
        SM_TRY(advance(in));
        if (in->event.type == YAML_MAPPING_END_EVENT) break;
        const bool plain = in->event.type == YAML_SCALAR_EVENT &&
                           in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        sm_yaml entry;
        SM_TRY(load_entry(in, depth + 1, &entry));
        const bool merges = plain && strcmp(entry.key, "<<") == 0;
        const sm_yaml *first = merges && merged.key ? &merged : sm_yaml_find(map, entry.key);
        if (first)
            return sm_fail_yaml(in->err, entry.place,
                                "the key \"%s\" is repeated (first at %s); keep one of them",
                                entry.key, first->place.where);
        if (merges)
            merged = entry;
        else
            SM_TRY(append(in, map, &entry));
    }
    return merged.key ? merge(in, map, &merged) : SM_OK;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT: return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT: return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT: return (const char *)event->data.mapping_start.anchor;
    default: return NULL;
    }
}

static sm_status remember(loader *in, const char *name, const sm_yaml *node)
{
    if (in->anchor_count == SM_JOB_MAX_ANCHORS)
        return sm_fail_yaml(in->err, node->place, "the job has more than %d anchors",
                            SM_JOB_MAX_ANCHORS);
    SM_TRY(SM_PUSH(in->arena, in->anchors, in->anchor_count, in->err));
    in->anchors[in->anchor_count - 1] = (anchor){name, *node};
    return SM_OK;
}

/* Loads the node that begins at the current event, and stops at its last. */
static sm_status load_node(loader *in, int depth, sm_yaml *node)
{
    *node = (sm_yaml){.key = "", .text = "", .place = in->place};
    SM_TRY(count_node(in));
    if (in->event.type == YAML_ALIAS_EVENT) return load_alias(in, node);

    const char *name = anchor_of(&in->event);
    if (name) SM_TRY(sm_arena_print(in->arena, &name, in->err, "%s", name));
    if (in->event.type == YAML_SCALAR_EVENT)
        SM_TRY(load_scalar(in, node));
    else if (depth >= SM_JOB_MAX_DEPTH)
        return sm_fail_yaml(in->err, in->place, "the job is nested more than %d levels deep",
                            SM_JOB_MAX_DEPTH);
    else if (in->event.type == YAML_SEQUENCE_START_EVENT)
        SM_TRY(load_list(in, depth, node));
    else
        SM_TRY(load_map(in, depth, node));
    return name ? remember(in, name, node) : SM_OK;
}

/* Empty documents, as a stray --- makes, do not count. */
static sm_status load_stream(loader *in, sm_yaml *root)
{
    SM_TRY(advance(in));
    *root = (sm_yaml){.null = true, .key = "", .text = "", .place = in->place};
    for (;;) {
        SM_TRY(advance(in));
        if (in->event.type == YAML_STREAM_END_EVENT) return SM_OK;
        const sm_yaml_place start = in->place;
        sm_yaml document;
        SM_TRY(advance(in));
        SM_TRY(load_node(in, 0, &document));
        if (!document.null && !root->null)
            return sm_fail_yaml(in->err, start,
                                "a second YAML document begins here; give each job its own file");
        if (!document.null) *root = document;
        SM_TRY(advance(in));
    }
}

sm_status sm_yaml_parse(const char *text, const char *name, const sm_yaml_place *fixed,
                        sm_arena *arena, sm_yaml *root, sm_error *err)
{
    loader in = {
        .text = text, .name = name, .fixed = fixed, .line = text, .arena = arena, .err = err};
    if (!yaml_parser_initialize(&in.parser)) return sm_fail_memory(err);
    yaml_parser_set_encoding(&in.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&in.parser, (const unsigned char *)text, strlen(text));
    const sm_status rc = load_stream(&in, root);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    return rc == SM_OK ? sm_yaml_check_size(root, err) : rc;
}
