#include "format/zarr/json.h"

#include "base/checked.h"
#include "storage/storage.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The mark is U+FDD0, which Unicode sets aside for a program's own use. A string that begins with
 * the mark and "=" is a bare token. Anywhere else the mark stands for the backslash of a \u
 * escape, which is also how a U+FDD0 in the document is held. */
#define MARK "\xEF\xB7\x90"
#define MARK_ESCAPED "\\uFDD0"
#define LENGTH(literal) (sizeof(literal) - 1)
#define STARTS(text, literal) (strncmp(text, literal, LENGTH(literal)) == 0)
#define APPEND(text, literal) sm_text_append(text, literal, LENGTH(literal))

#define LIMIT_BYTES (64 * SM_MIB)
#define TOKEN_CHARACTERS "+-.0123456789EINaefinty"

/* The value of the four hexadecimal digits at `text`, or -1. */
static long code_unit(const char *text)
{
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)text[i])) return -1;
        digits[i] = text[i];
    }
    return strtol(digits, NULL, 16);
}

static long escaped_unit(const char *text)
{
    return STARTS(text, "\\u") ? code_unit(text + 2) : -1;
}

/* These take one piece of the document at `at`, and give the number of bytes in it. */
static size_t mark_escape(sm_text *out, const char *at)
{
    const long unit = escaped_unit(at);
    const bool pair = unit >> 10 == 0xD800 >> 10 && escaped_unit(at + 6) >> 10 == 0xDC00 >> 10;
    if (!pair && (unit == 0 || unit == 0xFDD0 || unit >> 11 == 0xD800 >> 11)) {
        sm_text_print(out, MARK "%.5s", at + 1);
        return 6;
    }
    const size_t length = pair ? 12 : at[1] ? 2 : 1;
    sm_text_append(out, at, length);
    return length;
}

static size_t mark_character(sm_text *out, const char *at)
{
    const size_t length = (size_t)sm_utf8_length(at);
    if (length == 0)
        sm_text_append_utf8(out, (const char[]){*at, '\0'});
    else if (STARTS(at, MARK))
        APPEND(out, MARK "ufdd0");
    else
        sm_text_append(out, at, length);
    return length ? length : 1;
}

static size_t mark_string(sm_text *out, const char *start)
{
    const char *at = start + 1;
    APPEND(out, "\"");
    while (*at && *at != '"') {
        size_t plain = 0;
        while (at[plain] && !(at[plain] & 0x80) && at[plain] != '"' && at[plain] != '\\') plain++;
        sm_text_append(out, at, plain);
        at += plain ? plain : *at == '\\' ? mark_escape(out, at) : mark_character(out, at);
    }
    if (*at) sm_text_append(out, at++, 1);
    return (size_t)(at - start);
}

static bool is_whole(const char *token, size_t length)
{
    return strspn(token, "-0123456789") == length;
}

static bool is_beyond_jansson(const char *token, size_t length)
{
    char *end;
    errno = 0;
    if (is_whole(token, length)) {
        (void)strtoll(token, &end, 10);
        return errno == ERANGE && end == token + length;
    }
    return !isfinite(strtod(token, &end)) && end == token + length;
}

static size_t mark_token(sm_text *out, const char *at)
{
    const size_t length = strspn(at, TOKEN_CHARACTERS);
    if (is_beyond_jansson(at, length))
        sm_text_print(out, "\"" MARK "=%.*s\"", (int)length, at);
    else
        sm_text_append(out, at, length);
    return length;
}

/* `text` has a NUL after its `bytes`. */
static sm_status parse(const char *text, size_t bytes, json_t **out, sm_error *err)
{
    if (strlen(text) != bytes) return sm_fail(err, SM_INVALID, "not valid JSON: it is not text");
    sm_text marked = {0};
    for (const char *at = STARTS(text, "\xEF\xBB\xBF") ? text + 3 : text; *at;) {
        const size_t plain = strcspn(at, "\"-0123456789IN");
        sm_text_append(&marked, at, plain);
        at += plain ? plain : *at == '"' ? mark_string(&marked, at) : mark_token(&marked, at);
    }
    sm_status rc = sm_text_check(&marked, err);
    json_error_t problem;
    if (rc == SM_OK) *out = json_loadb(marked.data, marked.size, JSON_DECODE_ANY, &problem);
    if (rc == SM_OK && !*out)
        rc = sm_fail(err, SM_INVALID, "not valid JSON: line %d: %s", problem.line, problem.text);
    sm_text_free(&marked);
    return rc;
}

sm_status sm_json_parse(const char *text, size_t bytes, json_t **out, sm_error *err)
{
    *out = NULL;
    sm_text copy = {0};
    sm_text_append(&copy, text, bytes);
    sm_status rc = sm_text_check(&copy, err);
    if (rc == SM_OK) rc = parse(copy.data, bytes, out, err);
    sm_text_free(&copy);
    return rc;
}

sm_status sm_json_load(const char *path, json_t **out, sm_error *err)
{
    *out = NULL;
    sm_bytes content = {0};
    sm_status rc = sm_storage_load(path, LIMIT_BYTES, &content, err);
    if (rc == SM_OK) {
        rc = parse((const char *)content.data, content.size, out, err);
        if (rc != SM_OK) sm_error_prefix(err, "%s", path);
    }
    sm_bytes_free(&content);
    return rc;
}

/* Copies a document, block by block, but for the value of one member of its outermost object. */
typedef struct {
    const char *member;
    sm_text kept;
    int64_t depth;
    bool in_string, escaped, dropping;
    bool may_end, ended; /* at that value, if it is an object */
} sieve;

static bool ends_with_member(const sieve *s)
{
    const size_t length = strlen(s->member);
    size_t end = s->kept.failed ? 0 : s->kept.size;
    while (end > 0 && isspace((unsigned char)s->kept.data[end - 1])) end--;
    if (end < length + 3) return false;
    const char *key = s->kept.data + end - length - 2;
    return key[-1] != '\\' && key[0] == '"' && strncmp(key + 1, s->member, length) == 0;
}

static void sift(sieve *s, const char *block, size_t bytes)
{
    size_t from = 0;
    for (size_t at = 0; at < bytes; at++) {
        const char c = block[at];
        if (s->in_string) {
            s->in_string = s->escaped || c != '"';
            s->escaped = !s->escaped && c == '\\';
            continue;
        }
        s->in_string = c == '"';
        if (s->may_end && s->dropping && c == '{' && !s->kept.failed) {
            s->kept.size -= LENGTH("null");
            APPEND(&s->kept, "{}}");
            s->ended = true;
            return;
        }
        if (s->depth == 1 && s->dropping && (c == ',' || c == '}')) {
            s->dropping = false;
            from = at;
        } else if (s->depth == 1 && !s->dropping && c == ':') {
            sm_text_append(&s->kept, block + from, at - from);
            from = at;
            s->dropping = ends_with_member(s);
            if (s->dropping) APPEND(&s->kept, ":null");
        }
        s->depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
    if (!s->dropping) sm_text_append(&s->kept, block + from, bytes - from);
}

static sm_status load_sifted(const char *path, sieve s, json_t **out, sm_error *err)
{
    *out = NULL;
    sm_blob blob;
    SM_TRY(sm_blob_open(path, &blob, err));
    sm_status rc = SM_OK;
    for (uint64_t at = 0, bytes; rc == SM_OK && at < blob.stat.bytes && !s.ended; at += bytes) {
        char block[64 * SM_KIB];
        bytes = sm_min(blob.stat.bytes - at, s.may_end && at == 0 ? 4 * SM_KIB : sizeof block);
        if (at == sizeof block && !s.may_end) sm_blob_hint(&blob, blob.stat.bytes - at, at);
        rc = sm_blob_read(&blob, block, bytes, at, err);
        if (rc == SM_OK) sift(&s, block, bytes);
        if (s.kept.size > LIMIT_BYTES)
            rc = sm_fail(err, SM_FAILED, "%s is larger than the limit of %s", path,
                         sm_show_bytes(LIMIT_BYTES).text);
    }
    sm_blob_close(&blob);
    if (rc == SM_OK) rc = sm_text_check(&s.kept, err);
    if (rc == SM_OK) {
        rc = parse(s.kept.data, s.kept.size, out, err);
        if (rc != SM_OK) sm_error_prefix(err, "%s", path);
    }
    sm_text_free(&s.kept);
    return rc;
}

sm_status sm_json_load_without(const char *path, const char *member, json_t **out, sm_error *err)
{
    return load_sifted(path, (sieve){.member = member}, out, err);
}

sm_status sm_json_load_until(const char *path, const char *member, json_t **out, sm_error *err)
{
    return load_sifted(path, (sieve){.member = member, .may_end = true}, out, err);
}

static size_t unmark_string(sm_text *out, const char *start)
{
    if (STARTS(start, "\"" MARK_ESCAPED "=")) {
        const char *token = start + LENGTH("\"" MARK_ESCAPED "=");
        const size_t length = strcspn(token, "\"");
        sm_text_append(out, token, length);
        return (size_t)(token - start) + length + 1;
    }
    const char *at = start + 1;
    APPEND(out, "\"");
    while (*at != '"') {
        const bool marked = STARTS(at, MARK_ESCAPED "u");
        const size_t length = *at == '\\' ? 2 : strcspn(at, "\"\\");
        sm_text_append(out, at, marked ? 1 : length);
        at += marked ? LENGTH(MARK_ESCAPED) : length;
    }
    APPEND(out, "\"");
    return (size_t)(at + 1 - start);
}

/* jansson gives every real 17 digits, which turns 0.1 into 0.10000000000000001. */
static size_t shorten_number(sm_text *out, const char *at)
{
    const size_t length = strspn(at, TOKEN_CHARACTERS);
    char *end, shorter[32];
    const double value = strtod(at, &end);
    for (int digits = 15; digits < 17 && !is_whole(at, length) && end == at + length; digits++) {
        snprintf(shorter, sizeof shorter, "%.*g", digits, value);
        if (strtod(shorter, NULL) != value || strchr(shorter, ',')) continue;
        sm_text_print(out, "%s%s", shorter, is_whole(shorter, strlen(shorter)) ? ".0" : "");
        return length;
    }
    sm_text_append(out, at, length);
    return length;
}

static void print(sm_text *out, const json_t *json, size_t flags)
{
    char *dump = json_dumps(json, flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (!dump) out->failed = true;
    for (const char *at = dump; at && *at;) {
        const size_t plain = strcspn(at, "\"-0123456789");
        sm_text_append(out, at, plain);
        at += plain ? plain : *at == '"' ? unmark_string(out, at) : shorten_number(out, at);
    }
    free(dump);
}

void sm_json_print(sm_text *text, const json_t *json)
{
    print(text, json, 0);
}

sm_status sm_json_save(const char *path, const json_t *json, sm_error *err)
{
    sm_text text = {0};
    print(&text, json, JSON_INDENT(2));
    APPEND(&text, "\n");
    sm_status rc = sm_text_check(&text, err);
    if (rc == SM_OK) rc = sm_file_save(path, text.data, text.size, err);
    sm_text_free(&text);
    return rc;
}

json_t *sm_json_number(sm_type type, const void *value)
{
    if (sm_type_is_complex(type)) {
        const sm_type part = sm_type_part(type);
        return json_pack("[oo]", sm_json_number(part, value),
                         sm_json_number(part, (const char *)value + sm_type_bytes(part)));
    }
    const long double number = sm_value_get(type, value);
    if (type == SM_BOOL) return json_boolean(number != 0);
    if (sm_type_is_integer(type))
        return number > INT64_MAX ? json_sprintf(MARK "=%" PRIu64, (uint64_t)number)
                                  : json_integer((json_int_t)number);
    if (isfinite(number)) return json_real((double)number);
    return json_string(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

json_t *sm_json_text(const char *text)
{
    sm_text marked = {0};
    while (*text) text += mark_character(&marked, text);
    json_t *json = marked.failed ? NULL : json_string(marked.data ? marked.data : "");
    sm_text_free(&marked);
    return json;
}

sm_type sm_json_get_number(const json_t *json, long double *number)
{
    if (json_is_integer(json)) {
        *number = (long double)json_integer_value(json);
        return SM_INT64;
    }
    if (json_is_real(json)) {
        *number = json_real_value(json);
        return SM_FLOAT64;
    }
    if (!json_is_string(json) || sm_json_get_string(json)) return SM_TYPE_NONE;
    const char *token = json_string_value(json) + LENGTH(MARK "=");
    errno = 0;
    *number = (long double)strtoull(token, NULL, 10);
    if (errno == 0 && *token != '-' && is_whole(token, strlen(token))) return SM_UINT64;
    *number = strtod(token, NULL);
    return SM_FLOAT64;
}

bool sm_json_get_count(const json_t *json, uint64_t *count)
{
    long double number;
    if (sm_json_get_number(json, &number) == SM_TYPE_NONE) return false;
    return number == floorl(number) && sm_value_set(SM_UINT64, count, number);
}

const char *sm_json_get_string(const json_t *json)
{
    const char *string = json_string_value(json);
    return string && !STARTS(string, MARK "=") ? string : NULL;
}

sm_status sm_json_copy_string(const char *string, sm_arena *arena, const char **copy, sm_error *err)
{
    char *to;
    SM_TRY(SM_NEW(arena, to, strlen(string) + 1, err));
    *copy = to;
    while (*string) {
        const long unit = STARTS(string, MARK "u") ? code_unit(string + LENGTH(MARK "u")) : -1;
        if (unit < 0) {
            *to++ = *string++;
            continue;
        }
        if (unit != 0) to = stpcpy(to, unit == 0xFDD0 ? MARK : "\xEF\xBF\xBD");
        string += LENGTH(MARK "u0000");
    }
    return SM_OK;
}
