/* Finding a function, and binding its arguments. */
#include "script/function.h"

#include "base/checked.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
const sm_function *const sm_function_lists[] = {
    sm_elementwise_functions,
    sm_masking_functions,
    sm_creation_functions,
    sm_property_functions,
    sm_indexing_functions,
    sm_shape_functions,
    sm_joining_functions,
    sm_reduction_functions,
    sm_weighted_functions,
    sm_covariance_functions,
    sm_matrix_functions,
    sm_rolling_functions,
    sm_difference_functions,
    sm_gradient_functions,
    sm_filter_design_functions,
    sm_filter_functions,
    sm_spectrum_functions,
    sm_smoothing_functions,
    sm_time_functions,
    sm_labelling_functions,
    sm_selection_functions,
    sm_weighting_functions,
    sm_fitting_functions,
    sm_interpolation_functions,
    sm_groupby_functions,
    sm_resample_functions,
    sm_coarsen_functions,
    sm_quantile_functions,
    sm_histogram_functions,
    NULL,
};
/* clang-format on */

typedef struct {
    char text[48];
} word;

/* Takes the next word of a row's names or parameters. It is empty at their end. */
static word next_word(const char **text)
{
    word taken = {""};
    const size_t length = strcspn(*text, ", ");
    memcpy(taken.text, *text, sm_min(length, sizeof taken.text - 1));
    *text += length + strspn(*text + length, ", ");
    return taken;
}

/* What follows the owner in a full name, or NULL if it is another's. */
static const char *member_of(const char *owner, const char *name)
{
    const char *dot = strrchr(name, '.');
    const size_t length = dot ? (size_t)(dot - name) : 0;
    if (strlen(owner) != length || strncmp(owner, name, length) != 0) return NULL;
    return dot ? dot + 1 : name;
}

static const sm_function *search(const char *owner, const char *name, sm_suggestion *suggestion)
{
    for (const sm_function *const *list = sm_function_lists; *list; list++) {
        for (const sm_function *row = *list; row->names; row++) {
            for (const char *names = row->names; *names;) {
                const word full = next_word(&names);
                const char *member = member_of(owner, full.text);
                if (member && suggestion) sm_suggest(suggestion, member);
                if (member && sm_same_text(member, name)) return row;
            }
        }
    }
    return NULL;
}

const sm_function *sm_function_find(const char *owner, const char *name)
{
    return search(owner, name, NULL);
}

void sm_function_suggest(const char *owner, sm_suggestion *suggestion)
{
    search(owner, NULL, suggestion);
}

typedef struct {
    word names[SM_MAX_PARAMETERS];
    const char *defaults[SM_MAX_PARAMETERS]; /* where each begins in the row's text, or NULL */
    size_t count;
    size_t first_keyword, positional_count; /* the first that can be named; how many need not be */
    int more_positional, more_keywords;     /* *args and **kwargs, or -1 */
} signature;

static signature read_signature(const char *text)
{
    signature read = {.more_positional = -1, .more_keywords = -1};
    for (bool positional = true; *text;) {
        const char *start = text;
        word name = next_word(&text);
        const size_t stars = strspn(name.text, "*"), end = strcspn(name.text, "=");
        if (stars) positional = false;
        if (*name.text == '/') read.first_keyword = read.count;
        if (*name.text == '/' || !name.text[stars]) continue;
        if (stars) *(stars == 1 ? &read.more_positional : &read.more_keywords) = (int)read.count;
        if (name.text[end]) read.defaults[read.count] = start + end + 1;
        name.text[end] = '\0';
        read.names[read.count++] = name;
        read.positional_count += positional;
    }
    return read;
}

static int find_parameter(const signature *parameters, size_t first, const char *name)
{
    for (size_t i = first; i < parameters->count; i++)
        if (strcmp(parameters->names[i].text, name) == 0) return (int)i;
    return -1;
}

static sm_status read_default(const sm_call *call, const char *text, sm_object *value)
{
    const word literal = next_word(&text);
    char *end;
    const long integer = strtol(literal.text, &end, 10);
    switch (*literal.text) {
    case 'N': *value = (sm_object){SM_OBJECT_NONE, .integer = 0}; return SM_OK;
    case 'T':
    case 'F': *value = (sm_object){SM_OBJECT_BOOL, .integer = *literal.text == 'T'}; return SM_OK;
    case '\'':
        *value = sm_string_object(NULL);
        return sm_arena_print(call->graph->arena, &value->text, call->err, "%.*s",
                              (int)strlen(literal.text) - 2, literal.text + 1);
    default:
        *value = *end ? sm_float_object(strtod(literal.text, NULL)) : sm_int_object(integer);
        return SM_OK;
    }
}

static sm_status refuse_keyword(const sm_call *call, const signature *parameters, const char *name)
{
    sm_suggestion suggestion = {.typed = name};
    for (size_t i = parameters->first_keyword; i < parameters->count; i++)
        sm_suggest(&suggestion, parameters->names[i].text);
    return sm_call_fail(call, "the option \"%s\" is not among those that slabmill has here (%s)%s",
                        name, call->function->parameters, suggestion.hint.text);
}

static sm_status bind_keywords(sm_call *call, const signature *parameters, sm_object keywords,
                               bool *given, const char **culprit)
{
    sm_object *others = NULL;
    size_t other_count = 0;
    if (parameters->more_keywords >= 0)
        SM_TRY(SM_NEW(call->graph->arena, others, keywords.count, call->err));
    for (size_t i = 0; i < keywords.count; i += 2) {
        const char *name = *culprit = keywords.items[i].text;
        const sm_object value = keywords.items[i + 1];
        const int at = find_parameter(parameters, parameters->first_keyword, name);
        if (at < 0 && !others) return refuse_keyword(call, parameters, name);
        if (at < 0) {
            others[other_count++] = keywords.items[i];
            others[other_count++] = value;
            continue;
        }
        if (given[at]) return sm_call_fail(call, "%s is given twice", name);
        given[at] = true;
        call->arguments[at] = value;
    }
    *culprit = NULL;
    if (others)
        call->arguments[parameters->more_keywords] =
            (sm_object){SM_OBJECT_DICT, .items = others, .count = other_count};
    return SM_OK;
}

sm_status sm_call_bind(sm_call *call, const sm_object *positional, size_t count, sm_object keywords,
                       const char **culprit)
{
    const signature parameters = read_signature(call->function->parameters);
    const size_t fixed = sm_min(count, parameters.positional_count);
    bool given[SM_MAX_PARAMETERS] = {false};
    for (size_t i = 0; i < fixed; i++) {
        call->arguments[i] = positional[i];
        given[i] = true;
    }
    if (parameters.more_positional >= 0)
        SM_TRY(sm_return_items(call, SM_OBJECT_TUPLE, positional + fixed, count - fixed,
                               &call->arguments[parameters.more_positional]));
    else if (count > fixed)
        return sm_call_fail(call, "there are too many arguments without a keyword for (%s)",
                            call->function->parameters);
    SM_TRY(bind_keywords(call, &parameters, keywords, given, culprit));

    for (size_t i = 0; i < parameters.count; i++) {
        const char *name = parameters.names[i].text, *preset = parameters.defaults[i];
        const sm_object_kind kind = call->arguments[i].kind;
        if (!given[i] && preset) SM_TRY(read_default(call, preset, &call->arguments[i]));
        if (!given[i] && !preset && *name != '*')
            return sm_call_fail(call, "the argument %s of (%s) is missing", name,
                                call->function->parameters);
        if (given[i] && preset && strchr("TF", *preset) && kind != SM_OBJECT_BOOL &&
            kind != SM_OBJECT_INT)
            return sm_call_fail(call, "%s must be True or False, not %s", name,
                                sm_show_object(call->arguments[i]).text);
    }
    return SM_OK;
}

sm_object sm_argument(const sm_call *call, const char *name)
{
    const char *text = call->function->parameters;
    const signature parameters = read_signature(text ? text : "");
    const int at = find_parameter(&parameters, 0, name);
    sm_object argument = at < 0 ? (sm_object){SM_OBJECT_NONE, .integer = 0} : call->arguments[at];
    argument.role = name + strspn(name, "*");
    return argument;
}

bool sm_flag(const sm_call *call, const char *name)
{
    const sm_object flag = sm_argument(call, name);
    return !sm_is_none(flag) && flag.integer;
}

sm_status sm_call_reserve(const sm_call *call, uint64_t count, uint64_t item_bytes, void *pointer)
{
    sm_graph *graph = call->graph;
    const uint64_t bytes = sm_mul(count, item_bytes);
    if (sm_add(graph->constant_bytes, bytes) > graph->evaluation_bytes)
        return sm_call_fail(call,
                            "a list of %s is needed while planning, and does not fit "
                            "resources.memory",
                            sm_show_bytes(bytes).text);
    graph->constant_bytes += bytes;
    void *room = sm_arena_alloc(graph->arena, count, item_bytes);
    memcpy(pointer, &room, sizeof room);
    return room ? SM_OK : sm_fail_memory(call->err);
}

sm_status sm_return_array(const sm_call *call, const sm_variable *x, sm_object *result)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    *result = sm_array_object(sm_arena_copy(call->graph->arena, x, sizeof *x));
    return result->array ? SM_OK : sm_fail_memory(call->err);
}

sm_status sm_return_instance(const sm_call *call, const char *class_name, const void *state,
                             size_t state_bytes, sm_object *result)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    *result = (sm_object){SM_OBJECT_INSTANCE, .class_name = class_name,
                          .state = sm_arena_copy(call->graph->arena, state, state_bytes)};
    return result->state ? SM_OK : sm_fail_memory(call->err);
}

sm_status sm_return_items(const sm_call *call, sm_object_kind kind, const sm_object *items,
                          size_t count, sm_object *result)
{
    sm_object *copy;
    SM_TRY(SM_NEW(call->graph->arena, copy, count, call->err));
    for (size_t i = 0; i < count; i++) copy[i] = items[i];
    *result = (sm_object){kind, .items = copy, .count = count};
    return SM_OK;
}
