#include "storage/sign.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 32 };

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} digest;

typedef struct {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} hex;

static hex hex_of(digest d)
{
    hex shown = {{0}};
    for (size_t i = 0; i < 2 * sizeof d.bytes; i++)
        shown.text[i] = "0123456789abcdef"[d.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return shown;
}

static hex hash_of(const sm_text *text)
{
    digest d = {{0}};
    SHA256((const unsigned char *)(text->data ? text->data : ""), text->size, d.bytes);
    return hex_of(d);
}

static digest hmac(const void *key, size_t key_bytes, const char *text)
{
    digest d = {{0}};
    HMAC(EVP_sha256(), key, (int)key_bytes, (const unsigned char *)text, strlen(text), d.bytes,
         NULL);
    return d;
}

/* A header or a parameter of the query. */
typedef struct {
    const char *text;
    int name_length, length;
} field;

static int compare_names(const void *a, const void *b)
{
    const field *x = a, *y = b;
    const int common = x->name_length < y->name_length ? x->name_length : y->name_length;
    const int order = memcmp(x->text, y->text, (size_t)common);
    return order ? order : x->name_length - y->name_length;
}

/* Cuts text at `separator`, and sorts the fields by what comes before `equals`. */
static size_t sorted_fields(const char *text, size_t bytes, char separator, char equals,
                            field *fields)
{
    size_t count = 0;
    for (const char *at = text, *end; at < text + bytes && count < MOST_FIELDS; at = end + 1) {
        end = strchrnul(at, separator);
        const char *mark = memchr(at, equals, (size_t)(end - at));
        fields[count++] = (field){at, (int)((mark ? mark : end) - at), (int)(end - at)};
    }
    qsort(fields, count, sizeof *fields, compare_names);
    return count;
}

/* Appends the canonical request, and to `names` the headers that it covers. */
static void describe(const sm_signing *r, const char *path, const sm_text *headers,
                     const char *payload, sm_text *out, sm_text *names)
{
    field fields[MOST_FIELDS];
    const char *query = strchrnul(path, '?');
    sm_text_print(out, "%s\n%.*s\n", r->method, (int)(query - path), path);
    size_t count = *query ? sorted_fields(query + 1, strlen(query + 1), '&', '=', fields) : 0;
    for (const field *f = fields; f < fields + count; f++)
        sm_text_print(out, "%s%.*s%s", f > fields ? "&" : "", f->length, f->text,
                      f->name_length == f->length ? "=" : "");
    sm_text_print(out, "\n");
    count = sorted_fields(headers->data, headers->size, '\0', ':', fields);
    for (const field *f = fields; f < fields + count; f++) {
        sm_text_print(out, "%s\n", f->text);
        sm_text_print(names, "%s%.*s", f > fields ? ";" : "", f->name_length, f->text);
    }
    sm_text_print(out, "\n%s\n%s", names->failed ? "" : names->data, payload);
}

void sm_sign(const sm_store_settings *keys, const sm_signing *r, sm_text *headers)
{
    const sm_address url = sm_address_parse(r->url);
    const hex payload = r->body ? hash_of(r->body) : (hex){"UNSIGNED-PAYLOAD"};
    char time[20], day[9], scope[128], summary[300];
    struct tm parts;
    strftime(time, sizeof time, "%Y%m%dT%H%M%SZ", gmtime_r(&r->now, &parts));
    snprintf(day, sizeof day, "%.8s", time);
    snprintf(scope, sizeof scope, "%s/%.64s/s3/aws4_request", day, r->region);
    sm_text_print(headers, "host:%.*s%cx-amz-content-sha256:%s%cx-amz-date:%s%c", url.bucket_length,
                  url.bucket, 0, payload.text, 0, time, 0);
    if (keys->token) sm_text_print(headers, "x-amz-security-token:%s%c", keys->token, 0);
    if (headers->failed) return;

    sm_text canonical = {0}, names = {0}, secret = {0};
    describe(r, url.bucket + url.bucket_length, headers, payload.text, &canonical, &names);
    snprintf(summary, sizeof summary, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
             hash_of(&canonical).text);
    sm_text_print(&secret, "AWS4%s", keys->secret);
    headers->failed = canonical.failed || names.failed || secret.failed;
    if (!headers->failed) {
        const char *const steps[] = {r->region, "s3", "aws4_request", summary};
        digest key = hmac(secret.data, secret.size, day);
        for (size_t i = 0; i < SM_COUNT(steps); i++) key = hmac(key.bytes, sizeof key, steps[i]);
        sm_text_print(headers,
                      "authorization:AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, "
                      "Signature=%s%c",
                      keys->key_id, scope, names.data, hex_of(key).text, 0);
    }
    sm_text_free(&canonical);
    sm_text_free(&names);
    sm_text_free(&secret);
}
