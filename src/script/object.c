#include "script/object.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const sm_object *sm_dict_find(sm_object dict, sm_object key)
{
    for (const sm_object *entry = dict.items; entry < dict.items + dict.count; entry += 2)
        if (entry->kind == key.kind &&
            (key.kind == SM_OBJECT_STRING ? strcmp(entry->text, key.text) == 0
                                          : entry->integer == key.integer))
            return entry + 1;
    return NULL;
}

sm_phrase sm_show_object(sm_object object)
{
    sm_phrase shown = {""};
    switch (object.kind) {
    case SM_OBJECT_NONE: return (sm_phrase){"None"};
    case SM_OBJECT_ELLIPSIS: return (sm_phrase){"..."};
    case SM_OBJECT_DICT: return (sm_phrase){"a dict"};
    case SM_OBJECT_SLICE: return (sm_phrase){"a slice"};
    case SM_OBJECT_MODULE: return (sm_phrase){"a module"};
    case SM_OBJECT_FUNCTION: return (sm_phrase){"a function that is not called"};
    case SM_OBJECT_INSTANCE: sm_phrase_append(&shown, "a %s", object.class_name); break;
    case SM_OBJECT_BOOL: sm_phrase_append(&shown, object.integer ? "True" : "False"); break;
    case SM_OBJECT_INT: sm_phrase_append(&shown, "%.0Lf", (long double)object.integer); break;
    case SM_OBJECT_FLOAT: sm_phrase_append(&shown, "the float %g", object.real); break;
    case SM_OBJECT_STRING: sm_phrase_append(&shown, "\"%s\"", object.text); break;
    case SM_OBJECT_LIST: sm_phrase_append(&shown, "a list of %zu", object.count); break;
    case SM_OBJECT_TUPLE: sm_phrase_append(&shown, "a tuple of %zu", object.count); break;
    case SM_OBJECT_DTYPE:
        sm_phrase_append(&shown, "the type %s", sm_type_name(object.dtype));
        break;
    case SM_OBJECT_ARRAY:
        sm_phrase_append(&shown, "%s %s of %s",
                         object.array->labelled ? "a DataArray" : "an ndarray",
                         sm_show_variable(object.array).text, sm_type_name(object.array->dtype));
        break;
    }
    return shown;
}

/* Whether they differ by one letter more, less or other, or by two that have changed places. */
static bool are_a_slip_apart(const char *a, const char *b)
{
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++) b++;
    if (!*a || !*b) return strlen(a) + strlen(b) <= 1;
    return strcasecmp(a + 1, b) == 0 || strcasecmp(a, b + 1) == 0 ||
           strcasecmp(a + 1, b + 1) == 0 ||
           (a[0] == b[1] && a[1] == b[0] && strcasecmp(a + 2, b + 2) == 0);
}

void sm_suggest(sm_suggestion *suggestion, const char *word)
{
    /* Any two very short words are a slip apart. */
    const char *typed = suggestion->typed;
    const bool near =
        strlen(typed) < 3 ? strcasecmp(typed, word) == 0 : are_a_slip_apart(typed, word);
    if (near && !*suggestion->hint.text)
        sm_phrase_append(&suggestion->hint, "; did you mean \"%s\"?", word);
}
