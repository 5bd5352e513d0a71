/* The attributes that a job sets and removes. No key says what type a value has, so YAML's quotes
 * do: 2 is a number, and "2" is text. */
#include "base/unicode.h"
#include "job/number.h"
#include "job/read.h"
#include "job/resolve.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Zeros before a number, as in 007, show that it is a label. */
static sm_type type_of(const sm_yaml *node, sm_number *number)
{
    const char *digits = node->text + (*node->text == '-' || *node->text == '+');
    if (node->quoted) return SM_TEXT;
    if (strcasecmp(node->text, "true") == 0 || strcasecmp(node->text, "false") == 0) return SM_BOOL;
    if (!sm_number_parse(node->text, number)) return SM_TEXT;
    if (*digits == '0' && isdigit((unsigned char)digits[1])) return SM_TEXT;
    return strpbrk(digits, ".eE") ? SM_FLOAT64 : SM_INT64;
}

/* The type of all the values. Integers beside floats are floats. */
static sm_status common_type(const sm_parser *in, const sm_yaml *values, size_t count,
                             sm_type *type)
{
    static const char *const not_finite[] = {".nan", ".inf", "+.inf", "-.inf", NULL};
    for (size_t i = 0; i < count; i++) {
        sm_number number;
        const sm_yaml *node = &values[i];
        if (node->kind != SM_YAML_TEXT || node->null)
            return sm_refuse_value(in, node, "text, a number, true, false or a list of them");
        if (!node->quoted && sm_word_find(not_finite, node->text) >= 0)
            return sm_refuse_value(in, node, "a finite number, or text in quotes");
        const sm_type own = type_of(node, &number);
        if (i == 0 || (*type == SM_INT64 && own == SM_FLOAT64)) *type = own;
        if (own != *type && !(own == SM_INT64 && *type == SM_FLOAT64))
            return sm_refuse(in, node,
                             "the values of %s must be all numbers or all text; quote them",
                             node->key);
    }
    return SM_OK;
}

static sm_status read_value(const sm_parser *in, sm_yaml *node, sm_type type, void *value)
{
    long double whole = 0;
    if (type == SM_TEXT) {
        SM_TRY(sm_copy_as_utf8(node->text, strlen(node->text), in->arena, &node->text, in->err));
        *(const char **)value = node->text;
    } else if (type == SM_BOOL) {
        SM_TRY(sm_read_bool(in, node, value));
    } else if (type == SM_INT64) {
        SM_TRY(sm_read_whole(in, node, INT64_MIN, INT64_MAX, &whole));
        *(int64_t *)value = (int64_t)whole;
    } else {
        SM_TRY(sm_read_real(in, node, value));
        if (!strpbrk(node->text, ".e")) /* so that it is a float in the job's JSON too */
            SM_TRY(sm_arena_print(in->arena, &node->text, in->err, "%s.0", node->text));
    }
    node->hash = sm_hash_text(type, node->text);
    return SM_OK;
}

static sm_status read_attr(const sm_parser *in, sm_yaml *node, sm_attrs *attrs)
{
    size_t count;
    sm_yaml *items = sm_yaml_values(node, &count);
    sm_attr attr = {.name = node->key, .scalar = items == node, .count = count};
    if (!count) return sm_refuse_value(in, node, "one value or more, or null to remove it");
    SM_TRY(common_type(in, items, count, &attr.type));
    char *values = sm_arena_alloc(in->arena, count, sm_type_bytes(attr.type));
    if (!values) return sm_fail_memory(in->err);
    for (size_t i = 0; i < count; i++)
        SM_TRY(read_value(in, &items[i], attr.type, values + i * sm_type_bytes(attr.type)));
    attr.values = values;
    return sm_attrs_put(attrs, in->arena, &attr, in->err);
}

static sm_status add_removal(const sm_parser *in, const char *name, sm_attrs_spec *attrs)
{
    SM_TRY(SM_PUSH(in->arena, attrs->removed, attrs->removed_count, in->err));
    attrs->removed[attrs->removed_count - 1] = name;
    return SM_OK;
}

sm_status sm_read_attrs(const sm_parser *in, sm_yaml *map, sm_attrs_spec *attrs)
{
    if (!map) return SM_OK;
    if (!sm_yaml_is(map, SM_YAML_MAP))
        return sm_refuse_value(in, map, "a mapping such as {units: K, comment: null}");
    if (!map->count) return SM_OK;

    const sm_attrs_spec inherited = *attrs;
    *attrs = (sm_attrs_spec){.where = map->place.where};
    for (size_t i = 0; i < inherited.set.count; i++)
        if (!sm_yaml_find(map, inherited.set.items[i].name))
            SM_TRY(sm_attrs_put(&attrs->set, in->arena, &inherited.set.items[i], in->err));
    for (size_t i = 0; i < inherited.removed_count; i++)
        if (!sm_yaml_find(map, inherited.removed[i]))
            SM_TRY(add_removal(in, inherited.removed[i], attrs));

    for (size_t i = 0; i < map->count; i++) {
        sm_yaml *node = &map->items[i];
        if (sm_attr_is_reserved(node->key))
            return sm_refuse(in, node,
                             "the formats keep their own structure in the attribute %s; choose "
                             "another name",
                             node->key);
        if (node->null) SM_TRY(sm_yaml_set_literal(in, node, "null"));
        SM_TRY(node->null ? add_removal(in, node->key, attrs) : read_attr(in, node, &attrs->set));
    }
    return SM_OK;
}

sm_status sm_resolve_attrs(const sm_attrs_spec *spec, sm_attrs *attrs, sm_arena *arena,
                           sm_error *err)
{
    for (size_t i = 0; i < spec->removed_count; i++) sm_attrs_remove(attrs, spec->removed[i]);
    for (size_t i = 0; i < spec->set.count; i++)
        SM_TRY(sm_attrs_put(attrs, arena, &spec->set.items[i], err));
    return SM_OK;
}
