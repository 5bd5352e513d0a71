/* The text of `compute` as Python's tokens, one at a time, and the parser's steps over them.
 * All local. */
#pragma once

#include "job/yaml.h"

typedef enum {
    SM_TOKEN_END,
    SM_TOKEN_NEWLINE,
    SM_TOKEN_NAME,
    SM_TOKEN_KEYWORD, /* a word of Python's own, other than True, False and None */
    SM_TOKEN_LITERAL,
    SM_TOKEN_SYMBOL
} sm_token_kind;

typedef struct {
    sm_token_kind kind;
    const char *start; /* in the text */
    size_t bytes;
    sm_position at;
    sm_expr literal;
    bool negative; /* a variable gave the number, with a minus before it */
} sm_token;

typedef struct {
    const sm_yaml *node; /* its text, and as its items the variables that the text names */
    const char *next;    /* after the token */
    sm_token token;
    sm_position previous; /* of the token before */
    size_t token_count;
    sm_locator locator;
    int indent; /* of the first line, or -1 before it */
    struct {
        char symbol;
        sm_position at;
    } brackets[SM_SYNTAX_MAX_DEPTH]; /* those that are open */
    int bracket_count;
    int depth; /* of the parser's recursion */

    /* The text up to `copied`, rewritten so that it means the same without the variables. */
    sm_text expanded;
    const char *copied;

    sm_arena *arena;
    sm_error *err;
} sm_lexer;

/* Fails at the token. */
#define sm_refuse_token(in, ...) sm_fail_syntax((in)->err, (in)->token.at, __VA_ARGS__)

/* Moves on to the next token. */
sm_status sm_lex(sm_lexer *in);

/* Whether the token is that symbol or keyword. */
bool sm_token_is(const sm_token *token, const char *text);
bool sm_token_ends_statement(const sm_token *token);

/* Passes over a symbol or keyword that must come next, or over a name. */
sm_status sm_expect(sm_lexer *in, const char *text);
sm_status sm_expect_name(sm_lexer *in, const char **name);

/* Fails at a token that cannot stand where it does, with what to write instead if it begins a part
 * of Python that is left out. */
#define sm_refuse_unexpected(in, expected) \
    (sm_unexpected_error(in, expected), (sm_status)SM_INVALID)
void sm_unexpected_error(const sm_lexer *in, const char *expected);

/* The length of the run of letters, digits and _ at `text`. */
size_t sm_word_bytes(const char *text);

/* Each reads a literal token from `in->next`. */
sm_status sm_lex_number(sm_lexer *in);
sm_status sm_lex_variable(sm_lexer *in);
sm_status sm_lex_string(sm_lexer *in, size_t prefix_bytes);

/* Expressions with commas between them, which make a tuple. */
sm_status sm_parse_expressions(sm_lexer *in, sm_expr **expr);

/* Parses a node's text, and rewrites the node without its variables. */
sm_status sm_parse_compute(sm_yaml *node, sm_arena *arena, sm_syntax *syntax, sm_error *err);
