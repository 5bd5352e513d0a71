/* Lines, comments, names and symbols, and what to say about the Python that is left out. */
#include "job/lexer.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *words; /* with a space before and after each */
    const char *advice;
} refusal;

/* Every keyword of Python but True, False and None, and the symbols that have no use. */
static const refusal refusals[] = {
    {" for while break continue async ",
     "loops and comprehensions are not supported; work on whole arrays, as in x.mean(axis=0)"},
    {" if elif else ", "if and else are not supported; choose values with np.where(test, a, b)"},
    {" lambda def class return yield await global nonlocal -> ",
     "functions and classes cannot be defined; write the expression where it is needed"},
    {" and or not ", "and, or and not do not work on arrays; write (a) & (b), (a) | (b) or ~(a)"},
    {" in ", "\"in\" is not supported; use np.isin(x, values)"},
    {" is ", "\"is\" is not supported; compare with ==, or use np.isnan(x)"},
    {" del ", "del is not needed, as no array is kept in memory; remove it"},
    {" try except finally raise assert with pass ",
     "a line can only assign to names or import a module; remove this one"},
    {" := ", ":= is not supported; assign to the name on a line of its own"},
    {" import from as ", NULL}};

static const refusal *find_refusal(const char *word, size_t bytes)
{
    sm_phrase spaced = {""};
    sm_phrase_append(&spaced, " %.*s ", (int)bytes, word);
    for (size_t i = 0; i < SM_COUNT(refusals); i++)
        if (strstr(refusals[i].words, spaced.text)) return &refusals[i];
    return NULL;
}

static bool spells(const char *text, size_t bytes, const char *word)
{
    return strlen(word) == bytes && memcmp(text, word, bytes) == 0;
}

/* The kind of token that a word is. True, False and None also fill in `literal`. */
static sm_token_kind classify(const char *word, size_t bytes, sm_expr *literal)
{
    const bool none = spells(word, bytes, "None"), yes = spells(word, bytes, "True");
    if (!none && !yes && !spells(word, bytes, "False"))
        return find_refusal(word, bytes) ? SM_TOKEN_KEYWORD : SM_TOKEN_NAME;
    *literal = (sm_expr){.kind = none ? SM_EXPR_NONE : SM_EXPR_BOOL, .integer = yes};
    return SM_TOKEN_LITERAL;
}

size_t sm_word_bytes(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool sm_is_identifier(const char *text)
{
    sm_expr literal;
    const size_t bytes = sm_word_bytes(text);
    return bytes && bytes <= SM_SYNTAX_MAX_NAME_BYTES && !text[bytes] &&
           !isdigit((unsigned char)*text) && classify(text, bytes, &literal) == SM_TOKEN_NAME;
}

static sm_status lex_word(sm_lexer *in)
{
    const char *word = in->next;
    const size_t bytes = sm_word_bytes(word);
    if ((word[bytes] == '"' || word[bytes] == '\'') && strspn(word, "rRuUbBfF") == bytes)
        return sm_lex_string(in, bytes);
    if (bytes > SM_SYNTAX_MAX_NAME_BYTES)
        return sm_refuse_token(in, "a name is longer than %d characters", SM_SYNTAX_MAX_NAME_BYTES);
    in->token.kind = classify(word, bytes, &in->token.literal);
    in->next += bytes;
    return SM_OK;
}

static sm_status refuse_character(const sm_lexer *in)
{
    const char *text = in->next;
    if (*text == '\\')
        return sm_refuse_token(in, "a backslash can only end a line, to continue it");
    if (*text == '$') return sm_refuse_token(in, "a variable is written ${NAME}");
    if (*text == '!') return sm_refuse_token(in, "! is no operator; write ~(a) to negate a test");
    if (strncmp(text, "\xC2\xA0", 2) == 0)
        return sm_refuse_token(in, "this is a no-break space; retype it");
    const int bytes = sm_utf8_length(text);
    return sm_refuse_token(in,
                           "\"%s\" has no meaning here; outside strings and comments, write names, "
                           "quotes and operators in plain ASCII",
                           sm_show_excerpt(text, bytes ? (size_t)bytes : 1).text);
}

static sm_status match_bracket(sm_lexer *in, char symbol)
{
    static const char opening[] = "([{", closing[] = ")]}";
    if (strchr(opening, symbol)) {
        if (in->bracket_count == SM_SYNTAX_MAX_DEPTH)
            return sm_refuse_token(in, "brackets are nested more than %d deep; use several lines",
                                   SM_SYNTAX_MAX_DEPTH);
        in->brackets[in->bracket_count].symbol = symbol;
        in->brackets[in->bracket_count++].at = in->token.at;
        return SM_OK;
    }
    const char *closes = strchr(closing, symbol);
    if (!closes) return SM_OK;
    if (!in->bracket_count) return sm_refuse_token(in, "this %c closes nothing", symbol);
    const int last = --in->bracket_count;
    if (in->brackets[last].symbol == opening[closes - closing]) return SM_OK;
    return sm_refuse_token(in, "this %c does not match the %c at %s", symbol,
                           in->brackets[last].symbol, sm_show_position(in->brackets[last].at).text);
}

static sm_status lex_symbol(sm_lexer *in)
{
    static const char *const longer[] = {"...", "**=", "//=", "<<=", ">>=", "**", "//", "<<",
                                         ">>",  "<=",  ">=",  "==",  "!=",  "+=", "-=", "*=",
                                         "/=",  "%=",  "@=",  "&=",  "|=",  "^=", ":=", "->"};
    in->token.kind = SM_TOKEN_SYMBOL;
    for (size_t i = 0; i < SM_COUNT(longer); i++) {
        if (strncmp(in->next, longer[i], strlen(longer[i])) != 0) continue;
        in->next += strlen(longer[i]);
        return SM_OK;
    }
    if (!strchr("+-*/%@&|^~<>=()[]{},:;.", *in->next)) return refuse_character(in);
    return match_bracket(in, *in->next++);
}

/* After `compute: >` YAML joins lines, and a comment would silently hide the next. */
static sm_status skip_comment(sm_lexer *in)
{
    sm_position start, end;
    SM_TRY(sm_locate(&in->locator, in->next, &start, in->err));
    in->next += strcspn(in->next, "\r\n");
    if (in->locator.style != '>') return SM_OK;
    SM_TRY(sm_locate(&in->locator, in->next, &end, in->err));
    if (start.line == end.line) return SM_OK;
    return sm_fail_syntax(
        in->err, start, "YAML joins the next line to this comment; write compute: | instead of >");
}

/* Passes over blanks, comments and the ends of lines that go on or are empty. A line that begins
 * must be indented like the first. */
static sm_status skip_space(sm_lexer *in)
{
    const bool begins = in->token.kind == SM_TOKEN_NEWLINE;
    const char *line = in->next;
    for (;;) {
        const char *next = in->next += strspn(in->next, " \t\f");
        if (*next == '#')
            SM_TRY(skip_comment(in));
        else if (*next == '\\' && (next[1] == '\n' || next[1] == '\r'))
            in->next += next[1] == '\r' && next[2] == '\n' ? 3 : 2;
        else if ((*next == '\n' || *next == '\r') && (begins || in->bracket_count))
            line = ++in->next;
        else
            break;
    }
    in->previous = in->token.at;
    in->token = (sm_token){.start = in->next};
    SM_TRY(sm_locate(&in->locator, in->next, &in->token.at, in->err));
    if (!begins || !*in->next) return SM_OK;
    const int indent = (int)strspn(line, " \t");
    if (in->indent < 0) in->indent = indent;
    if (indent == in->indent) return SM_OK;
    return sm_refuse_token(in, "this line is not indented like the first; to continue a line, "
                               "leave a bracket open or end it with a backslash");
}

static sm_status lex_token(sm_lexer *in)
{
    const char *text = in->next;
    if (!*text && in->bracket_count)
        return sm_fail_syntax(in->err, in->brackets[in->bracket_count - 1].at,
                              "this %c is never closed",
                              in->brackets[in->bracket_count - 1].symbol);
    if (!*text) return SM_OK;
    if (*text == '\n' || *text == '\r') {
        in->token.kind = SM_TOKEN_NEWLINE;
        in->next++;
        return SM_OK;
    }
    if (isdigit((unsigned char)text[*text == '.'])) return sm_lex_number(in);
    if (*text == '"' || *text == '\'') return sm_lex_string(in, 0);
    if (text[0] == '$' && text[1] == '{') return sm_lex_variable(in);
    return sm_word_bytes(text) ? lex_word(in) : lex_symbol(in);
}

sm_status sm_lex(sm_lexer *in)
{
    SM_TRY(skip_space(in));
    SM_TRY(lex_token(in));
    in->token.bytes = (size_t)(in->next - in->token.start);

    /* A negative variable counts as the (-1) that it is rewritten to. */
    in->token_count += in->token.negative ? 4 : 1;
    if (in->token_count <= SM_SYNTAX_MAX_TOKENS) return SM_OK;
    return sm_refuse_token(in,
                           "compute has more than %d names, values and symbols; read long lists of "
                           "values from a file, as one of the inputs",
                           SM_SYNTAX_MAX_TOKENS);
}

bool sm_token_is(const sm_token *token, const char *text)
{
    return (token->kind == SM_TOKEN_SYMBOL || token->kind == SM_TOKEN_KEYWORD) &&
           spells(token->start, token->bytes, text);
}

bool sm_token_ends_statement(const sm_token *token)
{
    return token->kind == SM_TOKEN_END || token->kind == SM_TOKEN_NEWLINE ||
           sm_token_is(token, ";");
}

void sm_unexpected_error(const sm_lexer *in, const char *expected)
{
    const sm_token *token = &in->token;
    const bool ours = token->kind == SM_TOKEN_KEYWORD || token->kind == SM_TOKEN_SYMBOL;
    const refusal *known = ours ? find_refusal(token->start, token->bytes) : NULL;
    if (known && known->advice) {
        sm_error_set(in->err, SM_INVALID, "%s", known->advice);
    } else if (token->kind == SM_TOKEN_END || token->kind == SM_TOKEN_NEWLINE) {
        sm_error_set(in->err, SM_INVALID,
                     "the line ends where %s should follow; to continue it, leave a bracket open",
                     expected);
    } else {
        sm_error_set(in->err, SM_INVALID, "expected %s, not \"%s\"", expected,
                     sm_show_excerpt(token->start, token->bytes).text);
        const int last = in->bracket_count - 1;
        if (last >= 0 && in->brackets[last].at.line != token->at.line)
            sm_error_append(in->err, "; the %c at %s is still open", in->brackets[last].symbol,
                            sm_show_position(in->brackets[last].at).text);
        else if (last < 0 && in->previous.line != token->at.line && in->locator.style != '|' &&
                 in->node->origin)
            sm_error_append(in->err, "; YAML joins these lines, unless they follow compute: |");
    }
    sm_error_locate(in->err, token->at);
}

sm_status sm_expect(sm_lexer *in, const char *text)
{
    return sm_token_is(&in->token, text) ? sm_lex(in) : sm_refuse_unexpected(in, text);
}

sm_status sm_expect_name(sm_lexer *in, const char **name)
{
    if (in->token.kind != SM_TOKEN_NAME) return sm_refuse_unexpected(in, "a name");
    *name = sm_arena_copy(in->arena, in->token.start, in->token.bytes);
    return *name ? sm_lex(in) : sm_fail_memory(in->err);
}
