/* The interpreter: names, expressions and statements. */
#include "script/script.h"

#include "script/indexing.h"
#include "script/operators.h"

#include <stdio.h>
#include <string.h>

enum { MAX_NAMES = 4000, MAX_KEYS = 1000 }; /* both are searched one by one */

typedef struct {
    const char *name;
    sm_object object;
    sm_dependency origin;
} binding;

typedef struct sm_interpreter {
    sm_call context; /* the graph and the error, without a function */
    sm_script *script;
    binding *bindings;
    size_t binding_count;
    sm_dependency *uses; /* of the statement at hand */
    size_t use_count;
} interpreter;

/* Each module by the name that it has without an import, or within its parent. */
static const struct {
    const char *parent, *name, *imported, *prefix;
} modules[] = {
    {"", "np", "numpy", "np"},
    {"", "da", "dask.array", "np"},
    {"", "xr", "xarray", "xr"},
    {"", "signal", "scipy.signal", "signal"},
    {"", "ndimage", "scipy.ndimage", "ndimage"},
    {"np", "linalg", NULL, "np.linalg"},
    {NULL, NULL, "scipy", "scipy"},
    {"scipy", "signal", NULL, "signal"},
    {"scipy", "ndimage", NULL, "ndimage"},
};

/* ---- Places ---- */

/* Makes the position that of the nodes that are made next. */
static sm_status enter(interpreter *in, sm_position at)
{
    sm_graph *graph = in->context.graph;
    return sm_arena_print(graph->arena, &graph->where, in->context.err, "%s",
                          sm_show_position(at).text);
}

/* Gives a failure its position. The graph's own has one already. */
static sm_status locate(const interpreter *in, sm_position at, sm_status status)
{
    SM_TRY(sm_graph_check(in->context.graph, in->context.err));
    if (status != SM_OK) sm_error_locate(in->context.err, at);
    return status;
}

/* Does a step that may make nodes, and whose message has no place. */
#define TRY_AT(in, at, step)          \
    do {                              \
        SM_TRY(enter(in, at));        \
        SM_TRY(locate(in, at, step)); \
    } while (0)

/* ---- Names and attributes ---- */

static binding *find_binding(const interpreter *in, const char *name)
{
    for (size_t i = 0; i < in->binding_count; i++)
        if (strcmp(in->bindings[i].name, name) == 0) return &in->bindings[i];
    return NULL;
}

static sm_status bind(interpreter *in, const char *name, sm_object object)
{
    binding *slot = find_binding(in, name);
    if (!slot) {
        if (in->binding_count == MAX_NAMES)
            return sm_call_fail(&in->context, "the lines can have %d names", MAX_NAMES);
        SM_TRY(SM_PUSH(in->context.graph->arena, in->bindings, in->binding_count, in->context.err));
        slot = &in->bindings[in->binding_count - 1];
    }
    object.role = NULL;
    *slot = (binding){name, object, {.input = name}};
    return SM_OK;
}

/* Gives false if the owner has no module, function or attribute of that name. */
static bool find_member(const char *owner, const char *name, sm_object *member)
{
    for (size_t i = 0; i < SM_COUNT(modules); i++) {
        if (!sm_same_text(modules[i].parent, owner) || strcmp(modules[i].name, name) != 0) continue;
        *member = (sm_object){SM_OBJECT_MODULE, .text = modules[i].prefix};
        return true;
    }
    *member = (sm_object){SM_OBJECT_FUNCTION, .function = sm_function_find(owner, name)};
    return member->function != NULL;
}

static sm_status note_use(interpreter *in, sm_dependency use)
{
    for (size_t i = 0; i < in->use_count; i++)
        if (in->uses[i].input == use.input && in->uses[i].assignment == use.assignment)
            return SM_OK;
    SM_TRY(SM_PUSH(in->context.graph->arena, in->uses, in->use_count, in->context.err));
    in->uses[in->use_count - 1] = use;
    return SM_OK;
}

static sm_status look_up(interpreter *in, const char *name, sm_position at, sm_object *result)
{
    const binding *found = find_binding(in, name);
    if (found) *result = found->object;
    if (found && result->kind != SM_OBJECT_MODULE) SM_TRY(note_use(in, found->origin));
    if (found || find_member("", name, result)) return SM_OK;
    sm_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < in->binding_count; i++) sm_suggest(&suggestion, in->bindings[i].name);
    sm_function_suggest("", &suggestion);
    if (sm_function_find("np", name))
        return sm_fail_syntax(in->context.err, at,
                              "the name \"%s\" is not defined; did you mean \"np.%s\"?", name,
                              name);
    return sm_fail_syntax(in->context.err, at, "the name \"%s\" is not defined%s", name,
                          suggestion.hint.text);
}

static sm_status refuse_attribute(const sm_call *call, sm_object x, const char *owner,
                                  const char *name)
{
    if (x.kind == SM_OBJECT_ARRAY &&
        sm_function_find(x.array->labelled ? "ndarray" : "DataArray", name))
        return sm_call_fail(call, "%s has no %s; %s", sm_show_object(x).text, name,
                            x.array->labelled ? "its .values has"
                                              : "only a DataArray has, whose axes all have names");
    sm_suggestion suggestion = {.typed = name};
    sm_function_suggest(owner, &suggestion);
    if (sm_is_labelled(x)) sm_suggest_coordinates(x.array, &suggestion);
    return sm_call_fail(call, "slabmill does not have %s.%s%s%s", owner, name,
                        sm_is_labelled(x) ? ", and the array has no such coordinate" : "",
                        suggestion.hint.text);
}

static sm_status get_attribute(const sm_call *context, sm_object x, const char *name,
                               sm_object *result)
{
    if (x.kind != SM_OBJECT_MODULE && x.kind != SM_OBJECT_INSTANCE && x.kind != SM_OBJECT_ARRAY)
        return sm_call_fail(context, "slabmill has no attribute %s of %s", name,
                            sm_show_object(x).text);
    const char *owner = x.kind == SM_OBJECT_MODULE     ? x.text
                        : x.kind == SM_OBJECT_INSTANCE ? x.class_name
                        : x.array->labelled            ? "DataArray"
                                                       : "ndarray";
    if (!find_member(owner, name, result)) {
        if (sm_is_labelled(x) && sm_has_coordinate(x.array, name))
            return sm_get_item(context, x.array, sm_string_object(name), result);
        return refuse_attribute(context, x, owner, name);
    }
    if (result->kind == SM_OBJECT_MODULE) return SM_OK;
    if (!result->function->parameters) {
        const sm_call call = {context->graph, context->err, result->function, {x}};
        return call.function->build(&call, result);
    }
    if (x.kind == SM_OBJECT_MODULE) return SM_OK;
    result->self = sm_arena_copy(context->graph->arena, &x, sizeof x);
    return result->self ? SM_OK : sm_fail_memory(context->err);
}

/* ---- Expressions ---- */

static sm_status evaluate(interpreter *in, const sm_expr *expr, sm_object *result);

static sm_status evaluate_items(interpreter *in, const sm_expr *expr, sm_object_kind kind,
                                sm_object *result)
{
    sm_object *items;
    SM_TRY(SM_NEW(in->context.graph->arena, items, expr->count, in->context.err));
    for (size_t i = 0; i < expr->count; i++) SM_TRY(evaluate(in, expr->items[i].value, &items[i]));
    *result = (sm_object){kind, .items = items, .count = expr->count};
    return SM_OK;
}

/* A key that is given twice keeps its first place and its last value. */
static sm_status evaluate_dict(interpreter *in, const sm_expr *expr, sm_object *result)
{
    sm_error *err = in->context.err;
    if (expr->count / 2 > MAX_KEYS)
        return sm_fail_syntax(err, expr->at, "a dict can have %d keys", MAX_KEYS);
    sm_object *items;
    SM_TRY(SM_NEW(in->context.graph->arena, items, expr->count, err));
    *result = (sm_object){SM_OBJECT_DICT, .items = items, .count = 0};
    for (size_t i = 0; i < expr->count; i += 2) {
        sm_object key, value;
        SM_TRY(evaluate(in, expr->items[i].value, &key));
        SM_TRY(evaluate(in, expr->items[i + 1].value, &value));
        if (key.kind != SM_OBJECT_STRING && key.kind != SM_OBJECT_INT)
            return sm_fail_syntax(err, expr->items[i].at,
                                  "a key must be a string or an integer, not %s",
                                  sm_show_object(key).text);
        const sm_object *earlier = sm_dict_find(*result, key);
        if (!earlier) items[result->count++] = key;
        items[earlier ? (size_t)(earlier - items) : result->count++] = value;
    }
    return SM_OK;
}

static sm_status evaluate_call(interpreter *in, const sm_expr *expr, sm_object *result)
{
    sm_call call = in->context;
    sm_object callee, *positional, *keywords;
    SM_TRY(evaluate(in, expr->items[0].value, &callee));
    if (callee.kind != SM_OBJECT_FUNCTION)
        return sm_fail_syntax(call.err, expr->at, "%s cannot be called",
                              sm_show_object(callee).text);
    SM_TRY(SM_NEW(call.graph->arena, positional, expr->count, call.err));
    SM_TRY(SM_NEW(call.graph->arena, keywords, 2 * (expr->count - 1), call.err));
    size_t count = 0, keyword_items = 0;
    if (callee.self) positional[count++] = *callee.self;
    for (const sm_expr_item *item = expr->items + 1; item < expr->items + expr->count; item++) {
        if (item->keyword) keywords[keyword_items++] = sm_string_object(item->keyword);
        SM_TRY(evaluate(in, item->value,
                        item->keyword ? &keywords[keyword_items++] : &positional[count++]));
    }

    call.function = callee.function;
    const char *culprit = NULL;
    const sm_status bound = sm_call_bind(
        &call, positional, count,
        (sm_object){SM_OBJECT_DICT, .items = keywords, .count = keyword_items}, &culprit);
    sm_position at = expr->at;
    for (size_t i = 1; culprit && i < expr->count; i++)
        if (expr->items[i].keyword == culprit) at = expr->items[i].at;
    SM_TRY(locate(in, at, bound));
    TRY_AT(in, expr->at, call.function->build(&call, result));
    return SM_OK;
}

/* An attribute, a subscript or an operator, each of which begins with an operand. */
static sm_status evaluate_operation(interpreter *in, const sm_expr *expr, sm_object *result)
{
    const sm_call *context = &in->context;
    sm_object operand;
    SM_TRY(evaluate(in, expr->items[0].value, result));
    if (expr->kind == SM_EXPR_ATTRIBUTE)
        TRY_AT(in, expr->at, get_attribute(context, *result, expr->text, result));
    if (expr->kind == SM_EXPR_UNARY)
        TRY_AT(in, expr->at, sm_operate_unary(context, expr->op, *result, result));
    for (const sm_expr_item *item = expr->items + 1; item < expr->items + expr->count; item++) {
        SM_TRY(evaluate(in, item->value, &operand));
        if (expr->kind == SM_EXPR_SUBSCRIPT)
            TRY_AT(in, expr->at, sm_subscript(context, *result, operand, result));
        else
            TRY_AT(in, item->at, sm_operate_binary(context, item->op, *result, operand, result));
    }
    return SM_OK;
}

static sm_status evaluate(interpreter *in, const sm_expr *expr, sm_object *result)
{
    *result = (sm_object){SM_OBJECT_NONE, .integer = 0};
    switch (expr->kind) {
    case SM_EXPR_NONE: break;
    case SM_EXPR_ELLIPSIS: result->kind = SM_OBJECT_ELLIPSIS; break;
    case SM_EXPR_BOOL: *result = (sm_object){SM_OBJECT_BOOL, .integer = expr->integer}; break;
    case SM_EXPR_INTEGER: *result = sm_int_object(expr->integer); break;
    case SM_EXPR_FLOAT: *result = sm_float_object(expr->real); break;
    case SM_EXPR_STRING: *result = sm_string_object(expr->text); break;
    case SM_EXPR_NAME: return look_up(in, expr->text, expr->at, result);
    case SM_EXPR_LIST: return evaluate_items(in, expr, SM_OBJECT_LIST, result);
    case SM_EXPR_TUPLE: return evaluate_items(in, expr, SM_OBJECT_TUPLE, result);
    case SM_EXPR_SLICE: return evaluate_items(in, expr, SM_OBJECT_SLICE, result);
    case SM_EXPR_DICT: return evaluate_dict(in, expr, result);
    case SM_EXPR_CALL: return evaluate_call(in, expr, result);
    case SM_EXPR_SUBSCRIPT:
    case SM_EXPR_ATTRIBUTE:
    case SM_EXPR_UNARY:
    case SM_EXPR_BINARY: return evaluate_operation(in, expr, result);
    }
    return SM_OK;
}

/* ---- Statements ---- */

static sm_status assign_name(interpreter *in, const sm_expr *name, sm_object value)
{
    sm_script *script = in->script;
    SM_TRY(locate(in, name->at, bind(in, name->text, value)));
    SM_TRY(SM_PUSH(in->context.graph->arena, script->assignments, script->assignment_count,
                   in->context.err));
    sm_assignment *assignment = &script->assignments[script->assignment_count - 1];
    *assignment = (sm_assignment){.line = name->at.line->number,
                                  .name = name->text,
                                  .uses = in->uses,
                                  .use_count = in->use_count};
    find_binding(in, name->text)->origin =
        (sm_dependency){.assignment = script->assignment_count - 1};
    if (value.kind != SM_OBJECT_ARRAY) return SM_OK;
    assignment->node = value.array->node;
    assignment->type = value.array->dtype;
    assignment->dims = value.array->labelled ? value.array->dims : NULL;
    return SM_OK;
}

static sm_status unpack(interpreter *in, const sm_expr *names, sm_object value)
{
    const bool has_axis = value.kind == SM_OBJECT_ARRAY && value.array->node->ndim > 0;
    const uint64_t count = has_axis                ? value.array->node->shape[0]
                           : sm_is_sequence(value) ? value.count
                                                   : 0;
    if (count != names->count)
        return sm_fail_syntax(in->context.err, names->at, "%s cannot be unpacked into %zu name%s",
                              sm_show_object(value).text, names->count,
                              names->count == 1 ? "" : "s");
    for (size_t i = 0; i < names->count; i++) {
        const sm_expr *name = names->items[i].value;
        sm_object item;
        TRY_AT(in, name->at, sm_subscript(&in->context, value, sm_int_object(i), &item));
        SM_TRY(assign_name(in, name, item));
    }
    return SM_OK;
}

static sm_status assign(interpreter *in, const sm_statement *statement, const sm_expr *target,
                        sm_object value)
{
    const sm_call *context = &in->context;
    const bool augmented = statement->kind == SM_STATEMENT_AUGMENTED;
    if (target->kind == SM_EXPR_TUPLE) return unpack(in, target, value);
    const sm_expr *name = target->kind == SM_EXPR_NAME ? target : target->items[0].value;
    sm_object old, key;
    if (target == name && !augmented) return assign_name(in, name, value);
    SM_TRY(evaluate(in, name, &old));
    if (target == name) {
        /* Python extends a list by whatever it can go through, an array too. */
        if (old.kind == SM_OBJECT_LIST && statement->op == SM_OPERATOR_ADD) {
            if (!sm_is_sequence(value))
                return sm_fail_syntax(context->err, statement->at,
                                      "only a list or a tuple can extend a list");
            value.kind = SM_OBJECT_LIST;
        }
        TRY_AT(in, statement->at, sm_operate_binary(context, statement->op, old, value, &value));
        return assign_name(in, name, value);
    }

    if (old.kind != SM_OBJECT_ARRAY)
        return sm_fail_syntax(context->err, target->at,
                              "only an array can be assigned into, not %s",
                              sm_show_object(old).text);
    const sm_function *combine = NULL;
    SM_TRY(evaluate(in, target->items[1].value, &key));
    if (augmented)
        TRY_AT(in, statement->at, sm_operator_function(context, statement->op, &combine));
    TRY_AT(in, target->at, sm_set_item(context, old.array, key, combine, value, &value));
    return assign_name(in, name, value);
}

static sm_status execute(interpreter *in, const sm_statement *statement)
{
    sm_object value = {SM_OBJECT_MODULE, .text = ""};
    if (statement->kind == SM_STATEMENT_IMPORT) {
        for (size_t i = 0; i < SM_COUNT(modules); i++)
            if (sm_same_text(modules[i].imported, statement->module))
                value.text = modules[i].prefix;
        return locate(in, statement->at, bind(in, statement->name, value));
    }
    in->uses = NULL;
    in->use_count = 0;
    SM_TRY(evaluate(in, statement->value, &value));
    for (size_t i = 0; i < statement->target_count; i++)
        SM_TRY(assign(in, statement, statement->targets[i].value, value));
    return SM_OK;
}

sm_status sm_script_run(sm_script *script, const sm_spec *spec, sm_graph *graph,
                        const sm_script_input *inputs, size_t input_count, sm_error *err)
{
    interpreter *in;
    SM_TRY(SM_NEW(graph->arena, in, 1, err));
    *in = (interpreter){.context = {.graph = graph, .err = err}, .script = script};
    *script = (sm_script){.interpreter = in};
    for (size_t i = 0; i < input_count; i++) {
        sm_object input;
        SM_TRY(sm_return_array(&in->context, inputs[i].variable, &input));
        SM_TRY(bind(in, inputs[i].name, input));
    }
    for (size_t i = 0; i < spec->compute.count; i++)
        SM_TRY(execute(in, &spec->compute.statements[i]));
    return SM_OK;
}

sm_status sm_script_evaluate(const sm_syntax *lines, sm_graph *graph, sm_object names,
                             const char *name, sm_object *result, sm_error *err)
{
    sm_script script = {0};
    interpreter in = {.context = {.graph = graph, .err = err}, .script = &script};
    for (size_t i = 0; i < names.count; i += 2)
        SM_TRY(bind(&in, names.items[i].text, names.items[i + 1]));
    for (size_t i = 0; i < lines->count; i++) SM_TRY(execute(&in, &lines->statements[i]));
    const binding *found = find_binding(&in, name);
    if (!found) return sm_call_fail(&in.context, "the name \"%s\" is not defined", name);
    *result = found->object;
    return SM_OK;
}

sm_status sm_script_array(const sm_script *script, const char *name, const sm_variable **variable,
                          sm_error *err)
{
    const sm_call call = {.graph = script->interpreter->context.graph, .err = err};
    const binding *found = find_binding(script->interpreter, name);
    if (!found) return sm_call_fail(&call, "the name \"%s\" is not defined", name);
    sm_object object = found->object;
    sm_variable x;
    object.role = name;
    SM_TRY(sm_to_array(&call, object, &x));
    SM_TRY(sm_return_array(&call, &x, &object));
    *variable = object.array;
    return SM_OK;
}
