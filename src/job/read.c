/* Single values: paths, truth values, keywords, numbers, types and the names of arrays. */
#include "job/read.h"

#include "base/file.h"
#include "storage/address.h"

#include "job/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

sm_yaml_place sm_place_within(const sm_parser *in, sm_yaml_place place, sm_phrase *room)
{
    if (!in->subject) return place;
    sm_phrase_append(room, "%s: %s", place.where, in->subject);
    return (sm_yaml_place){room->text, place.line};
}

void sm_value_error(const sm_parser *in, const sm_yaml *node, const char *expected)
{
    const bool braced = node->kind == SM_YAML_MAP && node->count == 1 && node->items[0].null;
    (void)sm_refuse(in, node, "%s must be %s, not %s%s", node->key, expected,
                    sm_show_yaml(node).text,
                    braced ? "; if the braces or the colon are part of it, quote the value" : "");
}

bool sm_yaml_is(sm_yaml *node, sm_yaml_kind kind)
{
    if (node->kind == SM_YAML_TEXT && (node->null || !*node->text)) {
        node->kind = kind;
        node->text = "";
    }
    return node->kind == kind;
}

sm_yaml *sm_yaml_values(sm_yaml *node, size_t *count)
{
    *count = node->kind == SM_YAML_LIST ? node->count : 1;
    return node->kind == SM_YAML_LIST ? node->items : node;
}

sm_status sm_yaml_set_literal(const sm_parser *in, sm_yaml *node, const char *literal)
{
    node->literal = true;
    return sm_arena_print(in->arena, &node->text, in->err, "%s", literal);
}

sm_status sm_read_location(const sm_parser *in, const sm_yaml *node, const char **path)
{
    if (!node || !sm_is_address(node->text)) return sm_read_path(in, node, path);
    const char *fault = sm_address_fault(node->text);
    *path = node->text;
    /* Its line is not quoted, as that may hold keys. */
    return fault ? sm_fail(in->err, SM_INVALID, "%s: %s", node->key, fault) : SM_OK;
}

sm_status sm_read_path(const sm_parser *in, const sm_yaml *node, const char **path)
{
    if (!node) return SM_OK;
    const char *colon = node->text + strcspn(node->text, ":/");
    if (colon > node->text && strncmp(colon, "://", 3) == 0)
        return sm_refuse(
            in, node, "%s is a URL (%.*s://); %s", node->key, (int)(colon - node->text), node->text,
            sm_is_address(node->text) ? "it must be on a mounted file system"
                                      : "slabmill knows only s3://, gs://, http:// and https://");
    if (!*node->text) return sm_refuse_value(in, node, "text");
    *path = node->text;
    return SM_OK;
}

int sm_yaml_truth(const sm_yaml *node)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const int index = sm_word_find(words, node->text);
    return index < 0 ? -1 : index % 2;
}

sm_status sm_read_bool(const sm_parser *in, sm_yaml *node, bool *value)
{
    if (!node) return SM_OK;
    const int truth = sm_yaml_truth(node);
    if (truth < 0) return sm_refuse_value(in, node, "true or false");
    *value = truth;
    return sm_yaml_set_literal(in, node, truth ? "true" : "false");
}

static sm_status refuse_word(const sm_parser *in, const sm_yaml *node, const char *const *words)
{
    return sm_refuse(in, node, "%s cannot be %s%s (valid values: %s)", node->key,
                     sm_show_yaml(node).text, sm_show_nearest(words, node->text).text,
                     sm_show_words(words).text);
}

sm_status sm_read_word(const sm_parser *in, sm_yaml *node, const char *const *words, int *index)
{
    if (!node) return SM_OK;
    const int found = sm_word_find(words, node->text);
    if (found < 0) return refuse_word(in, node, words);
    *index = found;
    node->text = words[found];
    return SM_OK;
}

sm_status sm_read_whole(const sm_parser *in, sm_yaml *node, long double least, long double most,
                        long double *value)
{
    if (!node) return SM_OK;
    sm_number number;
    sm_phrase phrase;
    if (!sm_number_parse(node->text, &number) || !number.whole)
        return sm_refuse_value(in, node, "a whole number");
    if (number.wide < least || number.wide > most) {
        snprintf(phrase.text, sizeof phrase.text, "from %.0Lf to %.0Lf", least, most);
        return sm_refuse_value(in, node, phrase.text);
    }
    *value = number.wide == 0 ? 0 : number.wide; /* never -0 */
    snprintf(phrase.text, sizeof phrase.text, "%.0Lf", *value);
    return sm_yaml_set_literal(in, node, phrase.text);
}

sm_status sm_read_int(const sm_parser *in, sm_yaml *node, int least, int most, int *value)
{
    long double wide = *value;
    SM_TRY(sm_read_whole(in, node, least, most, &wide));
    *value = (int)wide;
    return SM_OK;
}

sm_status sm_read_real(const sm_parser *in, sm_yaml *node, double *value)
{
    if (!node) return SM_OK;
    sm_number number;
    if (!sm_number_parse(node->text, &number) || !isfinite(number.value))
        return sm_refuse_value(in, node, "a finite number such as 2, 0.5 or 1e-6");
    *value = number.value;
    return sm_yaml_set_literal(in, node, sm_show_number(number.value).text);
}

sm_status sm_read_nonnegative(const sm_parser *in, sm_yaml *node, double *value)
{
    if (!node) return SM_OK;
    SM_TRY(sm_read_real(in, node, value));
    return *value < 0 ? sm_refuse_value(in, node, "0 or more") : SM_OK;
}

/* NumPy's other names for a type, and its codes of a kind and a size: "double", "<f8". */
static sm_type short_type(const char *text)
{
    static const struct {
        const char *name;
        sm_type type;
    } names[] = {{"half", SM_FLOAT16},   {"single", SM_FLOAT32},    {"float", SM_FLOAT64},
                 {"double", SM_FLOAT64}, {"byte", SM_INT8},         {"ubyte", SM_UINT8},
                 {"short", SM_INT16},    {"ushort", SM_UINT16},     {"int", SM_INT64},
                 {"uint", SM_UINT64},    {"long", SM_INT64},        {"ulong", SM_UINT64},
                 {"bool_", SM_BOOL},     {"complex", SM_COMPLEX128}};
    for (size_t i = 0; i < SM_COUNT(names); i++)
        if (strcasecmp(names[i].name, text) == 0) return names[i].type;

    if (*text && strchr("<=|", *text)) text++;
    for (sm_type type = SM_BOOL; type <= SM_COMPLEX128; type++) {
        char code[16];
        snprintf(code, sizeof code, "%c%d", sm_type_kind(type), (int)sm_type_bytes(type));
        if (strcasecmp(code, text) == 0) return type;
    }
    return SM_TYPE_NONE;
}

sm_status sm_read_type(const sm_parser *in, sm_yaml *node, sm_type *type)
{
    if (!node) return SM_OK;
    if (*node->text == '>')
        return sm_refuse(in, node, "arrays are written little-endian; leave the > out of %s",
                         sm_show_yaml(node).text);
    const sm_type abbreviated = short_type(node->text);
    if (abbreviated != SM_TYPE_NONE) node->text = sm_type_name(abbreviated);

    const char *names[SM_TYPE_COUNT] = {0};
    for (sm_type each = SM_BOOL; each <= SM_COMPLEX128; each++)
        names[each - SM_BOOL] = sm_type_name(each);
    int index = 0;
    SM_TRY(sm_read_word(in, node, names, &index));
    *type = (sm_type)(SM_BOOL + index);
    return SM_OK;
}

bool sm_part_is_unusable(const char *part, size_t bytes)
{
    return bytes <= 2 && strncmp(part, "..", bytes) == 0;
}

sm_status sm_read_dataset(const sm_parser *in, const sm_yaml *node, const char **name)
{
    if (!node) return SM_OK;
    if (!*node->text) return sm_refuse_value(in, node, "the name of an array");
    const char *start = node->text + strspn(node->text, "/");
    const char *end = start + strlen(start);
    while (end > start && end[-1] == '/') end--;
    for (const char *part = start; part < end; part++) {
        const size_t bytes = strcspn(part, "/");
        if (sm_part_is_unusable(part, bytes))
            return sm_refuse(in, node,
                             "the name %s has a part that is empty, \".\" or \"..\"; write it like "
                             "group/array",
                             sm_show_yaml(node).text);
        part += bytes;
        if (part == end) break;
    }
    return sm_arena_print(in->arena, name, in->err, "%.*s", (int)(end - start), start);
}
