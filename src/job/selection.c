/* Axes, and the positions chosen along them. */
#include "job/number.h"
#include "job/read.h"

#include <string.h>
#include <strings.h>

static sm_status parse_axis(const sm_parser *in, const sm_yaml *node, const char *text,
                            sm_axis_ref *axis)
{
    sm_number number;
    *axis = (sm_axis_ref){.where = node->place.where};
    if (!sm_number_parse(text, &number)) {
        axis->name = text;
        return SM_OK;
    }
    if (!number.whole || number.wide < -SM_MAX_DIMS || number.wide >= SM_MAX_DIMS)
        return sm_refuse(in, node, "an axis is a name or a whole number from %d to %d, not %.80s",
                         -SM_MAX_DIMS, SM_MAX_DIMS - 1, text);
    axis->number = sm_number_clamp(&number);
    return SM_OK;
}

static bool same_axis(const sm_axis_ref *a, const sm_axis_ref *b)
{
    return sm_same_text(a->name, b->name) && a->number == b->number;
}

sm_status sm_check_axis_count(const sm_parser *in, const sm_yaml *node, size_t count)
{
    if (count <= SM_MAX_DIMS) return SM_OK;
    return sm_refuse(in, node, "%s has more axes than the %d that an array can have", node->key,
                     SM_MAX_DIMS);
}

sm_status sm_read_axis(const sm_parser *in, sm_yaml *node, sm_axis_ref *axis)
{
    if (!node) return SM_OK;
    if (!*node->text) return sm_refuse_value(in, node, "one axis, by its number or name");
    SM_TRY(parse_axis(in, node, node->text, axis));
    if (axis->name) return SM_OK;
    return sm_yaml_set_literal(in, node, sm_show_number((double)axis->number).text);
}

static sm_status read_axis_items(const sm_parser *in, sm_yaml *node, sm_axis_list *axes)
{
    sm_yaml *items = sm_yaml_values(node, &axes->count);
    if (axes->count == 0) return sm_refuse_value(in, node, "at least one axis");
    SM_TRY(sm_check_axis_count(in, node, axes->count));
    SM_TRY(SM_NEW(in->arena, axes->items, axes->count, in->err));
    for (size_t i = 0; i < axes->count; i++) {
        SM_TRY(sm_read_axis(in, &items[i], &axes->items[i]));
        for (size_t j = 0; j < i; j++)
            if (same_axis(&axes->items[i], &axes->items[j]))
                return sm_refuse(in, &items[i], "axis %.80s is given twice", items[i].text);
    }
    return SM_OK;
}

sm_status sm_read_axes(const sm_parser *in, sm_yaml *node, sm_axis_list *axes)
{
    if (!node) return SM_OK;
    *axes = (sm_axis_list){.all = strcasecmp(node->text, "all") == 0, .where = node->place.where};
    if (!axes->all) return read_axis_items(in, node, axes);
    node->text = "all";
    return SM_OK;
}

sm_status sm_read_axis_key(const sm_parser *in, const sm_yaml *map, size_t index, sm_axis_ref *axis)
{
    const sm_yaml *item = &map->items[index];
    SM_TRY(sm_check_axis_count(in, map, map->count));
    SM_TRY(parse_axis(in, item, item->key, axis));
    for (size_t i = 0; i < index; i++) {
        sm_axis_ref earlier;
        SM_TRY(parse_axis(in, &map->items[i], map->items[i].key, &earlier));
        if (same_axis(&earlier, axis))
            return sm_refuse(in, item, "axis %s is given twice", item->key);
    }
    return SM_OK;
}

sm_status sm_read_transpose(const sm_parser *in, sm_yaml *node, sm_axis_list *axes)
{
    if (!node) return SM_OK;
    if (node->kind == SM_YAML_LIST) {
        axes->where = node->place.where;
        return read_axis_items(in, node, axes);
    }
    if (sm_yaml_truth(node) < 0)
        return sm_refuse_value(in, node, "true, or a list of axes such as [1, 0]");
    SM_TRY(sm_read_bool(in, node, &axes->all));
    axes->where = axes->all ? node->place.where : NULL;
    return SM_OK;
}

/* Nobody counts with a decimal point, but a latitude has one. */
static void warn_if_decimal(const sm_parser *in, const sm_yaml *node, const char *number,
                            size_t length)
{
    if (memchr(number, '.', length))
        sm_warn(in->notes,
                "%s: a number with a decimal point is taken as a position, counted from 0, and "
                "never as a coordinate's value; `slabmill plan` shows the ranges that are selected",
                node->place.where);
}

sm_status sm_read_positions(const sm_parser *in, sm_yaml *node, sm_selector *selector)
{
    sm_yaml *items = sm_yaml_values(node, &selector->count);
    selector->kind = SM_SELECT_LIST;
    selector->step = 1;
    if (selector->count == 0) return sm_refuse_value(in, node, "at least one position");
    SM_TRY(SM_NEW(in->arena, selector->list, selector->count, in->err));
    for (size_t i = 0; i < selector->count; i++) {
        long double position = 0;
        warn_if_decimal(in, node, items[i].text, strlen(items[i].text));
        SM_TRY(sm_read_whole(in, &items[i], -INT64_MAX, INT64_MAX, &position));
        selector->list[i] = (int64_t)position;
    }
    return SM_OK;
}

/* The text of a selection, as far as it has been read. */
typedef struct {
    const sm_parser *in;
    const sm_yaml *node;
    const char *next;
} cursor;

static char peek(cursor *at)
{
    at->next += strspn(at->next, " \t\n");
    return *at->next;
}

static bool take(cursor *at, const char *token)
{
    if (!peek(at) || strncmp(at->next, token, strlen(token)) != 0) return false;
    at->next += strlen(token);
    return true;
}

static bool take_position(cursor *at, int64_t *position)
{
    sm_number number;
    const char *rest = peek(at) ? sm_number_scan(at->next, &number) : NULL;
    if (!rest || !number.whole) return false;
    *position = sm_number_clamp(&number);
    warn_if_decimal(at->in, at->node, at->next, (size_t)(rest - at->next));
    at->next = rest;
    return true;
}

static sm_status refuse_syntax(cursor *at)
{
    const bool ended = !peek(at);
    return sm_refuse(at->in, at->node,
                     "cannot read the selection %s at %s%.40s%s; it takes whole positions, never "
                     "labels, as in \"::4, 17, 0:48, [1, 5], ...\"",
                     sm_show_yaml(at->node).text, ended ? "its end" : "\"", at->next,
                     ended ? "" : "\"");
}

static sm_status parse_list(cursor *at, sm_selector *selector)
{
    selector->kind = SM_SELECT_LIST;
    if (peek(at) == ']') return sm_refuse(at->in, at->node, "an empty list selects nothing");
    do {
        if (peek(at) == ']') break;
        SM_TRY(SM_PUSH(at->in->arena, selector->list, selector->count, at->in->err));
        if (!take_position(at, &selector->list[selector->count - 1])) return refuse_syntax(at);
    } while (take(at, ","));
    return take(at, "]") ? SM_OK : refuse_syntax(at);
}

static sm_status parse_selector(cursor *at, sm_selector *selector)
{
    selector->step = 1;
    if (take(at, "[")) return parse_list(at, selector);
    if (take(at, "...")) {
        selector->kind = SM_SELECT_REST;
        return SM_OK;
    }
    selector->has_start = take_position(at, &selector->start);
    if (!take(at, ":")) {
        selector->kind = SM_SELECT_INDEX;
        return selector->has_start ? SM_OK : refuse_syntax(at);
    }
    selector->kind = SM_SELECT_SLICE;
    selector->has_stop = take_position(at, &selector->stop);
    if (take(at, ":") && take_position(at, &selector->step) && selector->step == 0)
        return sm_refuse(at->in, at->node, "the step of a slice cannot be zero");
    return SM_OK;
}

static sm_status read_in_order(const sm_parser *in, const sm_yaml *node, sm_selection *selection)
{
    cursor at = {in, node, node->text};
    size_t rests = 0;
    do {
        SM_TRY(SM_PUSH(in->arena, selection->items, selection->count, in->err));
        sm_selector *selector = &selection->items[selection->count - 1];
        SM_TRY(parse_selector(&at, selector));
        rests += selector->kind == SM_SELECT_REST;
        if (rests > 1) return sm_refuse(in, node, "a selection can hold \"...\" only once");
        SM_TRY(sm_check_axis_count(in, node, selection->count - rests));
    } while (take(&at, ",") && peek(&at));
    return peek(&at) ? refuse_syntax(&at) : SM_OK;
}

static sm_status read_for_axis(const sm_parser *in, sm_yaml *node, sm_selector *selector)
{
    if (node->kind == SM_YAML_LIST) return sm_read_positions(in, node, selector);
    cursor at = {in, node, node->text};
    if (peek(&at)) {
        SM_TRY(parse_selector(&at, selector));
        if (selector->kind != SM_SELECT_REST && !peek(&at)) return SM_OK;
    }
    return sm_refuse_value(in, node, "one position, a slice such as \"::4\", or a list");
}

sm_status sm_read_selection(const sm_parser *in, sm_yaml *node, sm_selection *selection)
{
    if (!node) return SM_OK;
    selection->where = node->place.where;
    if (node->kind == SM_YAML_LIST)
        return sm_refuse(in, node,
                         "a YAML list is ambiguous in select; quote the value: \"0, 3\" is one "
                         "position on each of two axes, and \"[0, 3], ...\" is two on the first");
    if (*node->text) return read_in_order(in, node, selection);
    if (node->count == 0)
        return sm_refuse_value(in, node, "text such as \"::4, 17\" or a mapping by axis");

    selection->by_axis = true;
    selection->count = node->count;
    SM_TRY(SM_NEW(in->arena, selection->items, node->count, in->err));
    for (size_t i = 0; i < node->count; i++) {
        SM_TRY(sm_read_axis_key(in, node, i, &selection->items[i].axis));
        SM_TRY(read_for_axis(in, &node->items[i], &selection->items[i]));
    }
    return SM_OK;
}
