/* Positions in messages, the operators' symbols, and a hash of what the lines mean. */
#include "job/syntax.h"

#include "job/yaml.h"

#include <string.h>

enum { QUOTED_BEFORE = 80 }; /* characters of a long line that are quoted before the column */

sm_phrase sm_show_position(sm_position at)
{
    sm_phrase phrase = {""};
    sm_phrase_append(&phrase, "%s:%d", at.line->where, at.column);
    return phrase;
}

void sm_error_locate(sm_error *err, sm_position at)
{
    const char *text = at.line->text;
    int before = at.column - 1;
    for (; before > 0 && (*text == ' ' || *text == '\t'); before--) text++;
    const char *cut = before > QUOTED_BEFORE ? "..." : "";
    for (; before > QUOTED_BEFORE && *text; before--) {
        text++;
        while ((*text & 0xC0) == 0x80) text++;
    }
    sm_error_prefix(err, "%s", sm_show_position(at).text);
    sm_error_append(err, "\n    %s%s\n    %*s^", cut, sm_show_excerpt(text, strlen(text)).text,
                    before + (int)strlen(cut), "");
}

const char *sm_operator_symbol(sm_operator op)
{
    static const char *const symbols[SM_OPERATOR_COUNT] = {
        "",   "+",  "-", "*",  "/", "//", "%",  "**", "@", "&", "|", "^",
        "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "-", "+", "~"};
    return symbols[op];
}

static uint64_t hash_expr(uint64_t hash, const sm_expr *expr);

static uint64_t hash_items(uint64_t hash, const sm_expr_item *items, size_t count)
{
    hash = sm_hash(hash, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        hash = sm_hash_text(hash + items[i].op, items[i].keyword ? items[i].keyword : "");
        hash = hash_expr(hash, items[i].value);
    }
    return hash;
}

static uint64_t hash_expr(uint64_t hash, const sm_expr *expr)
{
    const uint64_t fields[] = {expr->kind, expr->op, expr->integer};
    hash = sm_hash(sm_hash(hash, fields, sizeof fields), &expr->real, sizeof expr->real);
    return hash_items(sm_hash_text(hash, expr->text ? expr->text : ""), expr->items, expr->count);
}

uint64_t sm_syntax_hash(const sm_syntax *syntax)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < syntax->count; i++) {
        const sm_statement *statement = &syntax->statements[i];
        hash = hash_items(hash + statement->op, statement->targets, statement->target_count);
        hash = statement->kind == SM_STATEMENT_IMPORT
                   ? sm_hash_text(sm_hash_text(hash, statement->name), statement->module)
                   : hash_expr(hash, statement->value);
    }
    return hash;
}
