/* A job as JSON that is also a job file. */
#include "job/yaml.h"

#include <string.h>

/* A stray byte, for which `length` is 0, is read as Latin-1. */
static uint32_t code_point(const char *text, int length)
{
    uint32_t point = (unsigned char)text[0];
    if (length > 1) point &= 0x7Fu >> length;
    for (int i = 1; i < length; i++) point = point << 6 | ((unsigned char)text[i] & 0x3Fu);
    return point;
}

/* JSON allows some of these as they are, but YAML refuses them or takes them for line ends. */
static bool needs_escape(uint32_t point)
{
    return point < 0x20 || (point >= 0x7F && point < 0xA0) || point == 0x2028 || point == 0x2029 ||
           point == 0xFEFF || point == 0xFFFE || point == 0xFFFF;
}

/* Values are expanded when the job is read again, and keys are not. */
static void print_string(const char *text, bool is_value, sm_text *json)
{
    sm_text_print(json, "\"%s", is_value && *text == '~' ? "$" : "");
    while (*text) {
        const int length = sm_utf8_length(text);
        const uint32_t point = code_point(text, length);
        if (point == '"' || point == '\\') sm_text_append(json, "\\", 1);
        if (point == '$' && is_value) sm_text_append(json, "$", 1);
        if (!length || needs_escape(point))
            sm_text_print(json, "\\u%04x", point);
        else
            sm_text_append(json, text, (size_t)length);
        text += length ? length : 1;
    }
    sm_text_append(json, "\"", 1);
}

static void print_items(const sm_yaml *node, sm_text *json)
{
    const bool is_map = node->kind == SM_YAML_MAP;
    sm_text_append(json, is_map ? "{" : "[", 1);
    for (size_t i = 0; i < node->count; i++) {
        if (i) sm_text_append(json, ", ", 2);
        if (is_map) {
            print_string(node->items[i].key, false, json);
            sm_text_append(json, ": ", 2);
        }
        sm_yaml_print_json(&node->items[i], json);
    }
    sm_text_append(json, is_map ? "}" : "]", 1);
}

void sm_yaml_print_json(const sm_yaml *node, sm_text *json)
{
    if (node->kind != SM_YAML_TEXT)
        print_items(node, json);
    else if (node->literal)
        sm_text_append(json, node->text, strlen(node->text));
    else
        print_string(node->text, true, json);
}
