#include "storage/settings.h"

#include "base/checked.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ATTEMPTS = 10, STALL_SECONDS = 20 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* Gives the length that is left of [*begin, end) without blanks around it. */
static size_t trim(const char **begin, const char *end)
{
    while (*begin < end && strchr(" \t\r", **begin)) ++*begin;
    while (end > *begin && strchr(" \t\r", end[-1])) end--;
    return (size_t)(end - *begin);
}

/* A line that is indented further than the setting above it belongs to that setting. */
const char *sm_profile_value(const char *text, const char *section, const char *name, bool *found,
                             sm_arena *arena)
{
    bool inside = false;
    size_t outer_indent = SIZE_MAX;
    for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
        end = line + strcspn(line, "\n");
        const char *begin = line;
        if (!trim(&begin, end) || *begin == '#' || *begin == ';') continue;
        const char *mark = begin + strcspn(begin, *begin == '[' ? "]\n" : "=:\n");
        if (mark >= end) continue;
        if (*begin == '[') {
            begin++;
            const size_t length = trim(&begin, mark);
            inside = length == strlen(section) && strncmp(begin, section, length) == 0;
            *found |= inside;
            outer_indent = SIZE_MAX;
        } else if (inside && (size_t)(begin - line) <= outer_indent) {
            outer_indent = (size_t)(begin - line);
            const char *value = mark + 1;
            const size_t length = trim(&begin, mark), bytes = trim(&value, end);
            if (bytes && length == strlen(name) && strncasecmp(begin, name, length) == 0)
                return sm_arena_copy(arena, value, bytes);
        }
    }
    return NULL;
}

/* One profile, in the file of credentials and then in that of the configuration. */
typedef struct {
    sm_store_settings *settings;
    const char *name;
    sm_bytes files[2];
    bool found;
} profile;

static void load_file(profile *p, sm_bytes *content, const char *named, const char *usual)
{
    sm_path path;
    sm_error failure;
    const char *home = either(variable("HOME"), "");
    const sm_status rc = !named ? sm_path_print(&path, &failure, "%s/.aws/%s", home, usual)
                         : named[0] == '~' ? sm_path_print(&path, &failure, "%s%s", home, named + 1)
                                           : sm_path_print(&path, &failure, "%s", named);
    if (rc == SM_OK && sm_path_bytes(path.text) &&
        sm_file_load(path.text, 16 * SM_MIB, content, &failure) != SM_OK)
        sm_phrase_append(&p->settings->s3_fault, "%s", failure.message);
}

static const char *from_profile(profile *p, const char *name)
{
    sm_phrase titled = {{0}};
    sm_phrase_append(&titled, "profile %s", p->name);
    const char *value = NULL;
    for (int i = 0; i < 3 && !value; i++) {
        const sm_bytes *file = &p->files[i > 0];
        if (file->size && (i < 2 || strcmp(p->name, "default") == 0))
            value = sm_profile_value((const char *)file->data, i == 1 ? titled.text : p->name, name,
                                     &p->found, &p->settings->arena);
    }
    return value;
}

static bool fits_header(const char *text)
{
    for (; text && *text; text++)
        if (*text <= ' ' || *text > '~') return false;
    return true;
}

static void find_keys(sm_store_settings *s, profile *p)
{
    static const char *const other_ways[] = {"role_arn", "sso_session", "sso_start_url",
                                             "credential_process"};
    const char *unsigned_wish = either(variable("AWS_NO_SIGN_REQUEST"), "no");
    if (strchr("YyTt1", *unsigned_wish)) return;
    s->key_id = variable("AWS_ACCESS_KEY_ID");
    s->secret = variable("AWS_SECRET_ACCESS_KEY");
    s->token = variable("AWS_SESSION_TOKEN");
    if (!s->key_id && !s->secret) {
        s->key_id = from_profile(p, "aws_access_key_id");
        s->secret = from_profile(p, "aws_secret_access_key");
        s->token = from_profile(p, "aws_session_token");
    }
    if (!s->key_id != !s->secret)
        s->s3_fault = (sm_phrase){"only one of the access key's id and its secret is set"};
    if (!fits_header(s->key_id) || !fits_header(s->token))
        s->s3_fault = (sm_phrase){"the access key's id or its token holds a blank or a stray byte"};
    for (size_t i = 0; !s->key_id && !s->s3_fault.text[0] && i < SM_COUNT(other_ways); i++)
        if (from_profile(p, other_ways[i]))
            sm_phrase_append(&s->s3_fault,
                             "the profile gets its keys by %s, which slabmill does not follow; set "
                             "them with `aws configure export-credentials --format env`",
                             other_ways[i]);
}

bool sm_is_region(const char *text)
{
    const size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return length > 0 && length < 64 && !text[length];
}

static long number_or(const char *text, long usual)
{
    const long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number < 1000000 ? number : usual;
}

void sm_store_settings_load(sm_store_settings *s)
{
    const char *chosen = either(variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"));
    profile p = {s, .name = either(chosen, "default")};
    load_file(&p, &p.files[0], variable("AWS_SHARED_CREDENTIALS_FILE"), "credentials");
    load_file(&p, &p.files[1], variable("AWS_CONFIG_FILE"), "config");
    find_keys(s, &p);
    s->region = either(either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")),
                       either(from_profile(&p, "region"), "us-east-1"));
    s->endpoint = either(either(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL")),
                         from_profile(&p, "endpoint_url"));
    s->google_endpoint = variable("STORAGE_EMULATOR_HOST");
    s->ca_file = either(either(variable("AWS_CA_BUNDLE"), from_profile(&p, "ca_bundle")),
                        either(variable("CURL_CA_BUNDLE"), variable("SSL_CERT_FILE")));
    s->ca_folder = variable("SSL_CERT_DIR");
    s->attempts = (int)number_or(
        either(variable("AWS_MAX_ATTEMPTS"), from_profile(&p, "max_attempts")), ATTEMPTS);
    s->stall_seconds = number_or(variable("SLABMILL_STALL_SECONDS"), STALL_SECONDS);
    if (chosen && !p.found && !s->s3_fault.text[0])
        sm_phrase_append(&s->s3_fault, "no profile file has the profile '%.60s'", chosen);
    if (!sm_is_region(s->region)) s->s3_fault = (sm_phrase){"AWS_REGION is no name of a region"};
    if (s->endpoint && (strncmp(s->endpoint, "http", 4) != 0 || !sm_is_address(s->endpoint) ||
                        sm_address_fault(s->endpoint)))
        s->s3_fault = (sm_phrase){"the endpoint must be http://HOST or https://HOST"};
    sm_bytes_free(&p.files[0]);
    sm_bytes_free(&p.files[1]);
}

void sm_store_settings_free(sm_store_settings *settings)
{
    sm_arena_free(&settings->arena);
    *settings = (sm_store_settings){0};
}

/* Amazon's certificates cover a bucket as the first part of a host, if it is one plain part. */
void sm_store_url(const sm_store_settings *s, const char *address, const char *region, sm_text *url)
{
    const sm_address a = sm_address_parse(address);
    if (a.scheme == SM_SCHEME_HTTP) {
        sm_url_of_http(url, address);
        return;
    }
    const char *endpoint = a.scheme == SM_SCHEME_S3
                               ? s->endpoint
                               : either(s->google_endpoint, "https://storage.googleapis.com");
    const char *country = strncmp(region, "cn-", 3) == 0 ? ".cn" : "";
    if (endpoint) {
        int length = (int)strlen(endpoint);
        while (length && endpoint[length - 1] == '/') length--;
        sm_text_print(url, "%s%.*s/%.*s", strstr(endpoint, "://") ? "" : "http://", length,
                      endpoint, a.bucket_length, a.bucket);
    } else if (strspn(a.bucket, "abcdefghijklmnopqrstuvwxyz0123456789-") ==
               (size_t)a.bucket_length) {
        sm_text_print(url, "https://%.*s.s3.%s.amazonaws.com%s", a.bucket_length, a.bucket, region,
                      country);
    } else {
        sm_text_print(url, "https://s3.%s.amazonaws.com%s/%.*s", region, country, a.bucket_length,
                      a.bucket);
    }
    sm_text_print(url, "/");
    sm_url_escape(url, a.key, strlen(a.key), "/");
}
