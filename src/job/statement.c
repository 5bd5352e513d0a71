/* The statements of `compute`: imports and assignments. */
#include "job/lexer.h"

#include <string.h>

static sm_status add_statement(const sm_lexer *in, sm_syntax *syntax, sm_statement statement)
{
    if (syntax->count == SM_SYNTAX_MAX_STATEMENTS)
        return sm_fail_syntax(in->err, statement.at,
                              "compute has more than %d statements; split it into several jobs",
                              SM_SYNTAX_MAX_STATEMENTS);
    SM_TRY(SM_PUSH(in->arena, syntax->statements, syntax->count, in->err));
    syntax->statements[syntax->count - 1] = statement;
    return SM_OK;
}

/* Appends names with dots between them to `path`, and gives the last. */
static sm_status parse_module(sm_lexer *in, sm_phrase *path, const char **name)
{
    for (;;) {
        SM_TRY(sm_expect_name(in, name));
        sm_phrase_append(path, "%s%s", *path->text ? "." : "", *name);
        if (!sm_token_is(&in->token, ".")) return SM_OK;
        SM_TRY(sm_lex(in));
    }
}

/* One module of an import line, with its `as`. `path` is the package after `from`, or empty. */
static sm_status parse_imported(sm_lexer *in, sm_phrase path, sm_syntax *syntax)
{
    static const char *const modules[] = {"numpy", "dask.array",   "xarray",
                                          "scipy", "scipy.signal", "scipy.ndimage"};
    sm_statement import = {.kind = SM_STATEMENT_IMPORT, .at = in->token.at};
    const bool from = *path.text;
    if (!sm_token_is(&in->token, "*")) SM_TRY(parse_module(in, &path, &import.name));
    for (size_t i = 0; import.name && i < SM_COUNT(modules); i++)
        if (strcmp(modules[i], path.text) == 0) import.module = modules[i];
    if (!import.module)
        return sm_fail_syntax(in->err, import.at,
                              "%s%s cannot be imported; the modules are np (or da), xr, signal and "
                              "ndimage, and their functions are called as in np.sqrt(x)",
                              path.text, import.name ? "" : ".*");

    if (sm_token_is(&in->token, "as")) {
        SM_TRY(sm_lex(in));
        SM_TRY(sm_expect_name(in, &import.name));
    } else if (!from && strcmp(import.module, "dask.array") == 0) {
        return sm_fail_syntax(in->err, import.at, "write import dask.array as da");
    } else if (!from && strchr(import.module, '.')) {
        import.name = import.module = "scipy";
    }
    return add_statement(in, syntax, import);
}

static sm_status parse_import(sm_lexer *in, sm_syntax *syntax)
{
    sm_phrase package = {""};
    if (sm_token_is(&in->token, "from")) {
        const char *name;
        SM_TRY(sm_lex(in));
        SM_TRY(parse_module(in, &package, &name));
    }
    SM_TRY(sm_expect(in, "import"));
    const bool bracketed = *package.text && sm_token_is(&in->token, "(");
    if (bracketed) SM_TRY(sm_lex(in));
    do {
        SM_TRY(parse_imported(in, package, syntax));
        if (!sm_token_is(&in->token, ",")) break;
        SM_TRY(sm_lex(in));
    } while (!bracketed || !sm_token_is(&in->token, ")"));
    return bracketed ? sm_expect(in, ")") : SM_OK;
}

static sm_status add_target(const sm_lexer *in, sm_expr *target, sm_statement *statement)
{
    const sm_expr *whole = target->kind == SM_EXPR_SUBSCRIPT ? target->items[0].value : target;
    if (whole->kind == SM_EXPR_ATTRIBUTE)
        return sm_fail_syntax(in->err, whole->at,
                              "a line cannot assign to .%s; assign to a name, as in x[x < 0] = 0, "
                              "x = x.assign_attrs(units=\"K\") or x = x.assign_coords(time=t)",
                              whole->text);
    if (target->kind == SM_EXPR_LIST) target->kind = SM_EXPR_TUPLE;
    bool names = target->kind == SM_EXPR_TUPLE && target->count && !statement->op;
    for (size_t i = 0; i < target->count; i++)
        names &= target->items[i].value->kind == SM_EXPR_NAME;
    if (!names && whole->kind != SM_EXPR_NAME)
        return sm_fail_syntax(in->err, target->at,
                              "a line can assign only to a name%s or to a part such as x[x < 0]",
                              statement->op ? "" : ", to several names");
    SM_TRY(SM_PUSH(in->arena, statement->targets, statement->target_count, in->err));
    statement->targets[statement->target_count - 1] =
        (sm_expr_item){.value = target, .at = target->at};
    statement->at = in->token.at;
    return SM_OK;
}

/* The operator of a token such as +=, if it is one. */
static sm_operator augmenting_operator(const sm_token *token)
{
    for (sm_operator op = SM_OPERATOR_ADD; op <= SM_OPERATOR_RIGHT_SHIFT; op++) {
        sm_phrase symbol = {""};
        sm_phrase_append(&symbol, "%s=", sm_operator_symbol(op));
        if (sm_token_is(token, symbol.text)) return op;
    }
    return SM_OPERATOR_NONE;
}

static sm_status parse_assignment(sm_lexer *in, sm_syntax *syntax)
{
    sm_expr *expr;
    const sm_position start = in->token.at;
    SM_TRY(sm_parse_expressions(in, &expr));
    if (sm_token_ends_statement(&in->token))
        return sm_fail_syntax(in->err, start,
                              "this line assigns to nothing; give its result a name, as in "
                              "y = x + 1, or begin a comment with #");
    sm_statement statement = {.op = augmenting_operator(&in->token)};
    statement.kind = statement.op ? SM_STATEMENT_AUGMENTED : SM_STATEMENT_ASSIGN;
    if (!statement.op && !sm_token_is(&in->token, "=")) return sm_refuse_unexpected(in, "=");
    do {
        SM_TRY(add_target(in, expr, &statement));
        SM_TRY(sm_lex(in));
        SM_TRY(sm_parse_expressions(in, &expr));
    } while (!statement.op && sm_token_is(&in->token, "="));
    statement.value = expr;
    return add_statement(in, syntax, statement);
}

static sm_status parse_lines(sm_lexer *in, sm_syntax *syntax)
{
    const sm_token *token = &in->token;
    SM_TRY(sm_lex(in));
    while (token->kind != SM_TOKEN_END) {
        const bool import = sm_token_is(token, "import") || sm_token_is(token, "from");
        SM_TRY((import ? parse_import : parse_assignment)(in, syntax));
        if (!sm_token_ends_statement(token))
            return sm_refuse_unexpected(in, import ? "the end of the line"
                                                   : "an operator or the end of the line");
        if (sm_token_is(token, ";")) SM_TRY(sm_lex(in));
        if (token->kind == SM_TOKEN_NEWLINE) SM_TRY(sm_lex(in));
    }
    sm_yaml_append_unescaped(&in->expanded, in->copied, strlen(in->copied));
    return sm_text_check(&in->expanded, in->err);
}

sm_status sm_parse_compute(sm_yaml *node, sm_arena *arena, sm_syntax *syntax, sm_error *err)
{
    const sm_text_origin alone = {.name = "compute", .text = node->text};
    sm_lexer in = {.node = node,
                   .next = node->text,
                   .token.kind = SM_TOKEN_NEWLINE,
                   .locator =
                       sm_locator_start(node->origin ? node->origin : &alone, node->text, arena),
                   .indent = -1,
                   .copied = node->text,
                   .arena = arena,
                   .err = err};
    *syntax = (sm_syntax){.where = node->place.where};
    sm_status rc = parse_lines(&in, syntax);
    if (rc == SM_OK) rc = sm_arena_print(arena, &node->text, err, "%s", in.expanded.data);
    sm_text_free(&in.expanded);
    node->count = 0;
    return rc;
}

sm_status sm_syntax_parse(const char *text, sm_arena *arena, sm_syntax *syntax, sm_error *err)
{
    sm_yaml node = {.key = "compute", .place = {"compute", ""}};
    SM_TRY(sm_arena_print(arena, &node.text, err, "%s", text));
    return sm_parse_compute(&node, arena, syntax, err);
}
