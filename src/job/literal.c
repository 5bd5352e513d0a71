/* Python's numbers and strings, and the variables that stand for the one or within the other. */
#include "job/lexer.h"
#include "job/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_BYTES = 200 };

/* Copies digits without the single _ that may stand between them. Gives what follows. */
static const char *scan_digits(const char *text, const char *digits, sm_phrase *plain)
{
    for (; *text && strchr(digits, *text); text++) {
        sm_phrase_append(plain, "%c", *text);
        if (text[1] == '_' && text[2] && strchr(digits, text[2])) text++;
    }
    return text;
}

/* Copies the number at `text` in a form that C reads. Its base is 0 if it is a float. */
static const char *scan_number(const char *text, sm_phrase *plain, int *base)
{
    static const char decimal[] = "0123456789";
    const int mark = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    *base = mark == 'x' ? 16 : mark == 'o' ? 8 : mark == 'b' ? 2 : 10;
    if (*base != 10) {
        const char *digits = *base == 16  ? "0123456789abcdefABCDEF"
                             : *base == 8 ? "01234567"
                                          : "01";
        return scan_digits(text + 2 + (text[2] == '_'), digits, plain);
    }
    text = scan_digits(text, decimal, plain);
    if (*text == '.') {
        *base = 0;
        sm_phrase_append(plain, ".");
        text = scan_digits(text + 1, decimal, plain);
    }
    if (*text != 'e' && *text != 'E') return text;
    const int head = 1 + (text[1] == '+' || text[1] == '-');
    if (!isdigit((unsigned char)text[head])) return text;
    *base = 0;
    sm_phrase_append(plain, "%.*s", head, text);
    return scan_digits(text + head, decimal, plain);
}

/* Gives false if the digits are no number, or an integer beyond 64 bits. */
static bool convert_number(const char *plain, int base, sm_expr *literal)
{
    sm_number number;
    if (!*plain || strlen(plain) > MAX_NUMBER_BYTES) return false;
    if (base == 0) {
        if (!sm_number_parse(plain, &number)) return false;
        *literal = (sm_expr){.kind = SM_EXPR_FLOAT, .real = number.value};
        return true;
    }
    errno = 0;
    *literal = (sm_expr){.kind = SM_EXPR_INTEGER, .integer = strtoull(plain, NULL, base)};
    return errno == 0;
}

sm_status sm_lex_number(sm_lexer *in)
{
    sm_phrase plain = {""};
    int base;
    const char *start = in->next;
    in->next = scan_number(start, &plain, &base);
    in->token.kind = SM_TOKEN_LITERAL;

    const size_t rest = sm_word_bytes(in->next);
    const sm_phrase shown = sm_show_excerpt(start, (size_t)(in->next - start) + rest);
    if (rest == 1 && tolower((unsigned char)*in->next) == 'j')
        return sm_refuse_token(in, "complex numbers such as %s are not supported", shown.text);
    if (rest || !*plain.text)
        return sm_refuse_token(in, "%s is neither a number nor a name; a product needs a *",
                               shown.text);
    if (!convert_number(plain.text, base, &in->token.literal))
        return sm_refuse_token(in, "%s has too many digits; write it as a float, such as 1.5e20",
                               shown.text);
    if (base == 10 && *start == '0' && in->token.literal.integer)
        return sm_refuse_token(in, "an integer cannot begin with 0; for a date, put it in quotes");
    return SM_OK;
}

/* Puts `text` in the token's place in the expanded text. */
static void rewrite_token(sm_lexer *in, const char *text)
{
    sm_yaml_append_unescaped(&in->expanded, in->copied, (size_t)(in->token.start - in->copied));
    sm_text_print(&in->expanded, "%s", text);
    in->copied = in->next;
}

/* Passes over the ${NAME} at `in->next`, and gives the node with its name and value. */
static sm_status take_variable(sm_lexer *in, const sm_yaml **variable)
{
    sm_position at;
    sm_phrase name;
    SM_TRY(sm_locate(&in->locator, in->next, &at, in->err));
    if (!sm_variable_name(in->next, &name))
        return sm_fail_syntax(in->err, at, SM_VARIABLE_MISSPELT);
    in->next += strlen(name.text) + strlen("${}");
    for (size_t i = 0; i < in->node->count; i++) {
        *variable = &in->node->items[i];
        if (strcmp((*variable)->key, name.text) == 0) return SM_OK;
    }
    return sm_fail_syntax(in->err, at, SM_VARIABLE_UNSET, name.text);
}

sm_status sm_lex_variable(sm_lexer *in)
{
    const sm_yaml *variable;
    sm_token *token = &in->token;
    SM_TRY(take_variable(in, &variable));
    const char *before = token->start > in->node->text ? token->start - 1 : "";
    if (sm_word_bytes(before) || *before == '.' || sm_word_bytes(in->next) ||
        (*in->next && strchr("$.", *in->next)))
        return sm_refuse_token(in,
                               "outside a string, ${%s} is a number of its own, and cannot be part "
                               "of a name or of another number",
                               variable->key);

    sm_phrase plain = {""}, rewritten = {""};
    int base;
    const char *text = variable->text + strspn(variable->text, " \t");
    token->kind = SM_TOKEN_LITERAL;
    token->negative = *text == '-';
    text += *text == '-' || *text == '+';
    const char *rest = scan_number(text, &plain, &base);
    if (!isdigit((unsigned char)text[*text == '.']) || rest[strspn(rest, " \t\r\n")] ||
        !convert_number(plain.text, base, &token->literal))
        return sm_refuse_token(in,
                               "outside a string, ${%s} must hold a number, not %s; for text, "
                               "write \"${%s}\"",
                               variable->key, sm_show_yaml(variable).text, variable->key);

    /* Zeros may pad a task's number, which Python would refuse. */
    sm_phrase_append(&rewritten, "%s", token->negative ? "(-" : "");
    if (base)
        sm_phrase_append(&rewritten, "%llu", (unsigned long long)token->literal.integer);
    else
        sm_phrase_append(&rewritten, "%s", plain.text);
    sm_phrase_append(&rewritten, "%s", token->negative ? ")" : "");
    rewrite_token(in, rewritten.text);
    return SM_OK;
}

/* Reads what follows a backslash. As in Python, an escape that is none keeps its backslash. */
static sm_status take_escape(sm_lexer *in, sm_text *value)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *text = ++in->next;
    const char *letter = *text ? strchr(letters, *text) : NULL;
    if (letter) sm_text_append(value, &meanings[letter - letters], 1);
    if (letter || *text == '\n') {
        in->next++;
        return SM_OK;
    }
    if (*text == 'N') return sm_refuse_token(in, "\\N{...} is not supported; type the character");
    if (!*text || !strchr("xuU01234567", *text)) {
        sm_text_append(value, "\\", 1);
        return SM_OK;
    }
    const bool octal = isdigit((unsigned char)*text);
    const size_t wanted = octal ? 3 : *text == 'x' ? 2 : *text == 'u' ? 4 : 8;
    char digits[9] = "";
    in->next += !octal;
    memcpy(digits, in->next, strnlen(in->next, wanted));
    const size_t count = strspn(digits, octal ? "01234567" : "0123456789abcdefABCDEF");
    digits[count] = '\0';
    in->next += count;
    const uint32_t point = (uint32_t)strtoul(digits, NULL, octal ? 8 : 16);
    if ((!octal && count < wanted) || !point || !sm_is_character(point))
        return sm_refuse_token(in,
                               "\\%.*s in this string is no character; write \\\\ for a backslash",
                               (int)(in->next - text), text);
    sm_text_append_code_point(value, point);
    return SM_OK;
}

/* Reads the text between the quotes. */
static sm_status take_string(sm_lexer *in, bool raw, sm_text *value, bool *has_variable)
{
    const char *quote = in->next;
    const size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    for (in->next += quotes; strncmp(in->next, quote, quotes) != 0;) {
        const char *text = in->next;
        if (!*text || (quotes == 1 && (*text == '\n' || *text == '\r')))
            return sm_refuse_token(in, "this string is never closed");
        if (text[0] == '$' && text[1] == '{') {
            const sm_yaml *variable;
            SM_TRY(take_variable(in, &variable));
            sm_text_append_utf8(value, variable->text);
            *has_variable = true;
        } else if (*text == '\\' && !raw) {
            SM_TRY(take_escape(in, value));
        } else {
            const bool pair = *text == '\\' && text[1] && strchr("\\'\"\n", text[1]);
            const size_t bytes = pair ? 2 : (size_t)sm_utf8_length(text);
            if (!bytes) return sm_refuse_token(in, "this string is not UTF-8 text");
            sm_text_append(value, text, bytes);
            in->next += bytes + (text[0] == '$' && text[1] == '$');
        }
        if (in->expanded.size + value->size > SM_SYNTAX_MAX_BYTES)
            return sm_refuse_token(in, "with its variables expanded, compute is larger than %s",
                                   sm_show_bytes(SM_SYNTAX_MAX_BYTES).text);
    }
    in->next += quotes;
    return sm_text_check(value, in->err);
}

/* Whatever a variable held, the string that is written out ends where it should. A space keeps
 * its quotes apart from those of a string beside it, as three would begin a long string. */
static void rewrite_string(sm_lexer *in, const char *value)
{
    const char *start = in->token.start;
    rewrite_token(in, start > in->node->text && strchr("\"'", start[-1]) ? " \"" : "\"");
    for (; *value; value++) {
        if ((unsigned char)*value < ' ')
            sm_text_print(&in->expanded, "\\x%02x", *value);
        else
            sm_text_print(&in->expanded, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    }
    sm_text_print(&in->expanded, "%s", *in->next == '"' ? "\" " : "\"");
}

sm_status sm_lex_string(sm_lexer *in, size_t prefix_bytes)
{
    const char *prefix = in->next;
    if (strcspn(prefix, "fF") < prefix_bytes)
        return sm_refuse_token(in, "f-strings are not supported; write the text out, or put a "
                                   "variable of the environment in it as \"${NAME}\"");
    if (prefix_bytes > 1 || strcspn(prefix, "bB") < prefix_bytes)
        return sm_refuse_token(in, "only plain and r\"...\" strings are supported; remove the %.*s",
                               (int)prefix_bytes, prefix);
    sm_text value = {0};
    bool has_variable = false;
    in->next += prefix_bytes;
    in->token.kind = SM_TOKEN_LITERAL;
    in->token.literal.kind = SM_EXPR_STRING;
    sm_status rc = take_string(in, *prefix == 'r' || *prefix == 'R', &value, &has_variable);
    if (rc == SM_OK)
        rc = sm_arena_print(in->arena, &in->token.literal.text, in->err, "%s", value.data);
    if (rc == SM_OK && has_variable) rewrite_string(in, value.data);
    sm_text_free(&value);
    return rc;
}
