/* Python's expressions, by recursive descent. */
#include "job/lexer.h"

#include <string.h>

enum { COMPARISON = 1 };

/* How tightly the operators that group from the left bind. */
static const int precedence[SM_OPERATOR_COUNT] = {
    [SM_OPERATOR_LESS] = COMPARISON,
    [SM_OPERATOR_LESS_EQUAL] = COMPARISON,
    [SM_OPERATOR_GREATER] = COMPARISON,
    [SM_OPERATOR_GREATER_EQUAL] = COMPARISON,
    [SM_OPERATOR_EQUAL] = COMPARISON,
    [SM_OPERATOR_NOT_EQUAL] = COMPARISON,
    [SM_OPERATOR_OR] = 2,
    [SM_OPERATOR_XOR] = 3,
    [SM_OPERATOR_AND] = 4,
    [SM_OPERATOR_LEFT_SHIFT] = 5,
    [SM_OPERATOR_RIGHT_SHIFT] = 5,
    [SM_OPERATOR_ADD] = 6,
    [SM_OPERATOR_SUBTRACT] = 6,
    [SM_OPERATOR_MULTIPLY] = 7,
    [SM_OPERATOR_DIVIDE] = 7,
    [SM_OPERATOR_FLOOR_DIVIDE] = 7,
    [SM_OPERATOR_REMAINDER] = 7,
    [SM_OPERATOR_MATMUL] = 7,
};

/* The operator from `first` to `last` that the token is, if any. */
static sm_operator operator_of(const sm_token *token, sm_operator first, sm_operator last)
{
    for (sm_operator op = first; op <= last; op++)
        if (sm_token_is(token, sm_operator_symbol(op))) return op;
    return SM_OPERATOR_NONE;
}

static sm_status make(const sm_lexer *in, sm_expr_kind kind, sm_position at, sm_expr **expr)
{
    SM_TRY(SM_NEW(in->arena, *expr, 1, in->err));
    **expr = (sm_expr){.kind = kind, .at = at, .depth = 1};
    return SM_OK;
}

static sm_status refuse_depth(const sm_lexer *in, sm_position at)
{
    return sm_fail_syntax(in->err, at,
                          "the expression is nested more than %d deep; use several lines",
                          SM_SYNTAX_MAX_DEPTH);
}

static sm_status add_item(const sm_lexer *in, sm_expr *parent, sm_expr_item item)
{
    if (item.value->depth >= SM_SYNTAX_MAX_DEPTH) return refuse_depth(in, parent->at);
    if (item.value->depth >= parent->depth) parent->depth = item.value->depth + 1;
    SM_TRY(SM_PUSH(in->arena, parent->items, parent->count, in->err));
    parent->items[parent->count - 1] = item;
    return SM_OK;
}

static sm_status add(const sm_lexer *in, sm_expr *parent, const sm_expr *value)
{
    return add_item(in, parent, (sm_expr_item){.value = value, .at = value->at});
}

/* Replaces `*expr` by a new expression, of which it is the first item. */
static sm_status wrap(const sm_lexer *in, sm_expr_kind kind, sm_position at, sm_expr **expr)
{
    const sm_expr *first = *expr;
    SM_TRY(make(in, kind, at, expr));
    return add(in, *expr, first);
}

typedef sm_status item_parser(sm_lexer *in, sm_expr *parent);

static sm_status parse_binary(sm_lexer *in, int least, sm_expr **expr);
static sm_status parse_unary(sm_lexer *in, sm_expr **expr);

static sm_status parse_element(sm_lexer *in, sm_expr *parent)
{
    sm_expr *value;
    SM_TRY(parse_binary(in, COMPARISON, &value));
    return add(in, parent, value);
}

static sm_status parse_entry(sm_lexer *in, sm_expr *dict)
{
    SM_TRY(parse_element(in, dict));
    if (dict->count == 1 && (sm_token_is(&in->token, ",") || sm_token_is(&in->token, "}")))
        return sm_fail_syntax(in->err, dict->at, "sets are not supported; write a list, [a, b]");
    SM_TRY(sm_expect(in, ":"));
    return parse_element(in, dict);
}

static sm_status parse_argument(sm_lexer *in, sm_expr *call)
{
    sm_expr *value;
    const bool named = in->token.kind == SM_TOKEN_NAME;
    const sm_position at = in->token.at;
    SM_TRY(parse_binary(in, COMPARISON, &value));
    if (!sm_token_is(&in->token, "=")) {
        if (!call->items[call->count - 1].keyword) return add(in, call, value);
        return sm_fail_syntax(in->err, at,
                              "an argument without a keyword cannot follow %s=; give it one, or "
                              "move it to the front",
                              call->items[call->count - 1].keyword);
    }
    if (!named || value->kind != SM_EXPR_NAME)
        return sm_refuse_token(in, "only a keyword can stand before this =; compare with ==");

    const char *keyword = value->text;
    for (size_t i = call->count; call->items[--i].keyword;)
        if (strcmp(call->items[i].keyword, keyword) == 0)
            return sm_fail_syntax(in->err, at, "%s is given twice; keep one of them", keyword);
    SM_TRY(sm_lex(in));
    SM_TRY(parse_binary(in, COMPARISON, &value));
    return add_item(in, call, (sm_expr_item){.value = value, .keyword = keyword, .at = at});
}

/* One index of a subscript, which may be a slice. */
static sm_status parse_index(sm_lexer *in, sm_expr *tuple)
{
    sm_expr *index = NULL;
    const sm_position at = in->token.at;
    if (!sm_token_is(&in->token, ":")) SM_TRY(parse_binary(in, COMPARISON, &index));
    if (index && !sm_token_is(&in->token, ":")) return add(in, tuple, index);

    if (!index) SM_TRY(make(in, SM_EXPR_NONE, at, &index));
    SM_TRY(wrap(in, SM_EXPR_SLICE, at, &index));
    while (index->count < 3) {
        sm_expr *part;
        const sm_token *token = &in->token;
        const bool colon = sm_token_is(token, ":");
        if (colon) SM_TRY(sm_lex(in));
        if (colon && !sm_token_is(token, ":") && !sm_token_is(token, ",") &&
            !sm_token_is(token, "]"))
            SM_TRY(parse_binary(in, COMPARISON, &part));
        else
            SM_TRY(make(in, SM_EXPR_NONE, token->at, &part));
        SM_TRY(add(in, index, part));
    }
    return add(in, tuple, index);
}

/* From an opening bracket to past its closing one. A tuple of one item without a comma after it is
 * that item. */
static sm_status parse_bracketed(sm_lexer *in, item_parser *parse_item, const char *closing,
                                 sm_expr **expr)
{
    bool comma = true;
    SM_TRY(sm_lex(in));
    while (!sm_token_is(&in->token, closing)) {
        if (!comma) return sm_refuse_unexpected(in, "a comma or the closing bracket");
        SM_TRY(parse_item(in, *expr));
        comma = sm_token_is(&in->token, ",");
        if (comma) SM_TRY(sm_lex(in));
    }
    if ((*expr)->kind == SM_EXPR_TUPLE && (*expr)->count == 1 && !comma) {
        const sm_expr *only = (*expr)->items[0].value;
        **expr = *only;
    }
    return sm_lex(in);
}

/* Strings that stand side by side are one. */
static sm_status join_strings(sm_lexer *in, sm_expr *string)
{
    sm_text text = {0};
    sm_status rc = SM_OK;
    while (rc == SM_OK && in->token.literal.kind == SM_EXPR_STRING) {
        sm_text_print(&text, "%s", in->token.literal.text);
        rc = sm_lex(in);
    }
    if (rc == SM_OK) rc = sm_text_check(&text, in->err);
    if (rc == SM_OK) rc = sm_arena_print(in->arena, &string->text, in->err, "%s", text.data);
    sm_text_free(&text);
    return rc;
}

static sm_status parse_literal(sm_lexer *in, sm_expr **expr)
{
    const sm_token *token = &in->token;
    SM_TRY(make(in, token->literal.kind, token->at, expr));
    if (token->literal.kind == SM_EXPR_STRING) return join_strings(in, *expr);
    (*expr)->integer = token->literal.integer;
    (*expr)->real = token->literal.real;
    if (token->negative) {
        SM_TRY(wrap(in, SM_EXPR_UNARY, token->at, expr));
        (*expr)->op = SM_OPERATOR_NEGATIVE;
    }
    return sm_lex(in);
}

static sm_status parse_atom(sm_lexer *in, sm_expr **expr)
{
    static const struct {
        const char *opening, *closing;
        sm_expr_kind kind;
        item_parser *parse_item;
    } displays[] = {{"(", ")", SM_EXPR_TUPLE, parse_element},
                    {"[", "]", SM_EXPR_LIST, parse_element},
                    {"{", "}", SM_EXPR_DICT, parse_entry}};
    const sm_token *token = &in->token;
    if (token->kind == SM_TOKEN_LITERAL) return parse_literal(in, expr);
    if (token->kind == SM_TOKEN_NAME) {
        SM_TRY(make(in, SM_EXPR_NAME, token->at, expr));
        return sm_expect_name(in, &(*expr)->text);
    }
    if (sm_token_is(token, "...")) {
        SM_TRY(make(in, SM_EXPR_ELLIPSIS, token->at, expr));
        return sm_lex(in);
    }
    for (size_t i = 0; i < SM_COUNT(displays); i++) {
        if (!sm_token_is(token, displays[i].opening)) continue;
        SM_TRY(make(in, displays[i].kind, token->at, expr));
        return parse_bracketed(in, displays[i].parse_item, displays[i].closing, expr);
    }
    if (sm_token_is(token, "*") || sm_token_is(token, "**"))
        return sm_refuse_token(in, "a value should stand here; unpacking with * or ** is not "
                                   "supported, so write the items out");
    return sm_refuse_unexpected(in, "a value");
}

static sm_status parse_subscript(sm_lexer *in, sm_expr **expr)
{
    sm_expr *indices;
    SM_TRY(wrap(in, SM_EXPR_SUBSCRIPT, in->token.at, expr));
    SM_TRY(make(in, SM_EXPR_TUPLE, in->token.at, &indices));
    const size_t tokens_before = in->token_count;
    SM_TRY(parse_bracketed(in, parse_index, "]", &indices));
    if (indices->kind == SM_EXPR_TUPLE && in->token_count == tokens_before + 2)
        return sm_fail_syntax(in->err, indices->at, "[] needs an index, such as 0 or :");
    return add(in, *expr, indices);
}

/* An atom with its attributes, calls and subscripts. */
static sm_status parse_primary(sm_lexer *in, sm_expr **expr)
{
    SM_TRY(parse_atom(in, expr));
    for (;;) {
        if (sm_token_is(&in->token, ".")) {
            SM_TRY(sm_lex(in));
            SM_TRY(wrap(in, SM_EXPR_ATTRIBUTE, in->token.at, expr));
            SM_TRY(sm_expect_name(in, &(*expr)->text));
        } else if (sm_token_is(&in->token, "(")) {
            SM_TRY(wrap(in, SM_EXPR_CALL, (*expr)->at, expr));
            SM_TRY(parse_bracketed(in, parse_argument, ")", expr));
        } else if (sm_token_is(&in->token, "[")) {
            SM_TRY(parse_subscript(in, expr));
        } else {
            return SM_OK;
        }
    }
}

/* ** binds tighter than a sign before it, and less tightly than one after it. */
static sm_status parse_power(sm_lexer *in, sm_expr **expr)
{
    sm_expr *exponent;
    const sm_position start = in->token.at;
    SM_TRY(parse_primary(in, expr));
    if (!sm_token_is(&in->token, "**")) return SM_OK;
    const sm_position at = in->token.at;
    SM_TRY(sm_lex(in));
    SM_TRY(parse_unary(in, &exponent));
    SM_TRY(wrap(in, SM_EXPR_BINARY, start, expr));
    return add_item(in, *expr,
                    (sm_expr_item){.value = exponent, .op = SM_OPERATOR_POWER, .at = at});
}

/* Every recursion of the parser comes through here. */
static sm_status parse_unary(sm_lexer *in, sm_expr **expr)
{
    const sm_position at = in->token.at;
    const sm_operator op = operator_of(&in->token, SM_OPERATOR_NEGATIVE, SM_OPERATOR_INVERT);
    if (++in->depth > SM_SYNTAX_MAX_DEPTH) return refuse_depth(in, at);
    if (op) {
        SM_TRY(sm_lex(in));
        SM_TRY(parse_unary(in, expr));
        SM_TRY(wrap(in, SM_EXPR_UNARY, at, expr));
        (*expr)->op = op;
    } else {
        SM_TRY(parse_power(in, expr));
    }
    in->depth--;
    return SM_OK;
}

/* Operators that bind at least as tightly as `least`, as one flat chain. */
static sm_status parse_binary(sm_lexer *in, int least, sm_expr **expr)
{
    const sm_position start = in->token.at;
    SM_TRY(parse_unary(in, expr));
    for (sm_operator previous = SM_OPERATOR_NONE;;) {
        sm_expr *operand;
        const sm_position at = in->token.at;
        const sm_operator op = operator_of(&in->token, SM_OPERATOR_ADD, SM_OPERATOR_NOT_EQUAL);
        if (precedence[op] < least) return SM_OK;
        if (precedence[previous] == COMPARISON)
            return sm_refuse_token(in, "comparisons cannot be chained, and & and | bind tighter "
                                       "than they do; write (a < x) & (x < b)");
        if (!previous) SM_TRY(wrap(in, SM_EXPR_BINARY, start, expr));
        SM_TRY(sm_lex(in));
        SM_TRY(parse_binary(in, precedence[op] + 1, &operand));
        SM_TRY(add_item(in, *expr, (sm_expr_item){.value = operand, .op = op, .at = at}));
        previous = op;
    }
}

sm_status sm_parse_expressions(sm_lexer *in, sm_expr **expr)
{
    const sm_token *token = &in->token;
    const sm_position start = token->at;
    SM_TRY(parse_binary(in, COMPARISON, expr));
    if (sm_token_is(token, ",")) SM_TRY(wrap(in, SM_EXPR_TUPLE, start, expr));
    while (sm_token_is(token, ",")) {
        SM_TRY(sm_lex(in));
        if (sm_token_is(token, "=") || sm_token_ends_statement(token)) break;
        SM_TRY(parse_element(in, *expr));
    }
    return SM_OK;
}
