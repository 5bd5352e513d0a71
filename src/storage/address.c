#include "storage/address.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

sm_address sm_address_parse(const char *text)
{
    const sm_scheme scheme = *text == 's'   ? SM_SCHEME_S3
                             : *text == 'g' ? SM_SCHEME_GS
                                            : SM_SCHEME_HTTP;
    const char *bucket = strstr(text, "://") + 3;
    const size_t length = strcspn(bucket, scheme == SM_SCHEME_HTTP ? "/?" : "/");
    return (sm_address){scheme, bucket, (int)length, bucket + length + (bucket[length] == '/')};
}

const char *sm_address_fault(const char *text)
{
    const sm_address a = sm_address_parse(text);
    const char *query = a.scheme == SM_SCHEME_HTTP ? strchr(a.bucket, '?') : NULL;
    if (memchr(a.bucket, '@', (size_t)a.bucket_length) ||
        (query && (strcasestr(query, "signature=") || strcasestr(query, "?sig=") ||
                   strcasestr(query, "&sig="))))
        return "an address with a password or a signature would put that in reports and results; "
               "use s3:// with keys in the AWS_* variables or a profile";
    if (a.bucket_length == 0) return "the address names no bucket or host";
    if (a.scheme != SM_SCHEME_HTTP && strspn(a.bucket, UNRESERVED) < (size_t)a.bucket_length)
        return "the name of a bucket has only letters, digits, dots, hyphens and underscores, and "
               "is no pattern";
    return NULL;
}

void sm_url_escape(sm_text *url, const char *text, size_t bytes, const char *spared)
{
    for (const char *at = text; at < text + bytes; at++) {
        if (*at && (strchr(UNRESERVED, *at) || strchr(spared, *at)))
            sm_text_append(url, at, 1);
        else
            sm_text_print(url, "%%%02X", (unsigned char)*at);
    }
}

static bool is_escape(const char *text)
{
    return text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
}

/* S3 reads a plus sign in a path as a space. */
void sm_url_of_http(sm_text *url, const char *address)
{
    const sm_address a = sm_address_parse(address);
    const char *path = a.bucket + a.bucket_length, *query = path + strcspn(path, "?");
    sm_text_append(url, address, (size_t)(path - address));
    for (const char *at = path; *at; at++)
        sm_url_escape(url, at, 1,
                      is_escape(at) ? "%"
                      : at < query  ? "/:@!$&'()*,;="
                                    : "/:@!$&'()*,;=+?");
}

bool sm_url_unescape(char *text)
{
    char *to = text;
    for (const char *at = text; *at; at++, to++) {
        if (*at != '%') {
            *to = (char)(*at == '+' ? ' ' : *at);
            continue;
        }
        if (!is_escape(at)) return false;
        *to = (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16);
        if (!*to) return false;
        at += 2;
    }
    *to = '\0';
    return true;
}
