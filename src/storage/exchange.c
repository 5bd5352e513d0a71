#include "storage/exchange.h"

#include "base/checked.h"
#include "base/clock.h"
#include "storage/reply.h"
#include "storage/sign.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TEXT_BYTES (16 * SM_MIB)

/* A server that ignores ranges sends all that comes before one, for each read. */
#define MOST_SKIPPED_BYTES (64 * SM_MIB)

enum { MOST_REDIRECTS = 10, STALL_ATTEMPTS = 4, MOST_RETRY_SECONDS = 30 };

typedef struct sm_exchange {
    sm_request *request;
    CURL *handle;
    struct curl_slist *headers;
    sm_text url;
    uint64_t key_hash; /* of the keys that signed it, or 0 */
    char region[64];
    time_t sent;
    sm_reply_head head;
    uint64_t received;  /* of the body */
    bool satisfied;     /* so we cut the rest off */
    const char *misfit; /* why we did, otherwise */
} exchange;

static uint64_t bucket_hash(const sm_address *a)
{
    return sm_hash(0, a->bucket, (size_t)a->bucket_length);
}

static const char *region_of(const sm_client *c, const sm_address *a)
{
    for (size_t i = c->moved_count; i-- > sm_less(c->moved_count, SM_COUNT(c->moved));)
        if (c->moved[i % SM_COUNT(c->moved)].bucket == bucket_hash(a))
            return c->moved[i % SM_COUNT(c->moved)].region;
    return c->settings.region;
}

static uint64_t key_hash(const sm_store_settings *s)
{
    return s->key_id ? sm_hash_text(sm_hash_text(0, s->key_id), s->token ? s->token : "") | 1 : 0;
}

static size_t on_header(char *line, size_t one, size_t bytes, void *user)
{
    sm_reply_head_add(&((exchange *)user)->head, line, one * bytes);
    return one * bytes;
}

/* Where the range that was asked for begins, in an object of `total` bytes. */
static uint64_t first_wanted(const sm_request *r, uint64_t total)
{
    return r->at_end ? sm_less(total, r->bytes) : r->offset;
}

static const char *misfit_of(const sm_request *r, const sm_reply_head *h)
{
    if (h->status == 206)
        return h->has_range && h->first == first_wanted(r, h->total) &&
                       h->last + 1 == sm_min(h->total, h->first + r->bytes)
                   ? NULL
                   : "the server sent another range than was asked for";
    if ((r->at_end && !h->has_length) || first_wanted(r, h->length) > MOST_SKIPPED_BYTES)
        return "the server ignores requests for ranges, which this file needs; download it first";
    return NULL;
}

static size_t on_body(char *data, size_t one, size_t bytes, void *user)
{
    exchange *x = user;
    sm_request *r = x->request;
    const sm_reply_head *h = &x->head;
    bytes *= one;
    if (!r->bytes || (h->status != 200 && h->status != 206)) {
        if (r->text.size + bytes > MOST_TEXT_BYTES) x->misfit = "the server's reply is too long";
        sm_text_append(&r->text, data, bytes);
        return x->misfit || r->text.failed ? 0 : bytes;
    }
    if (x->received == 0 && (x->misfit = misfit_of(r, h))) return 0;
    const uint64_t skipped = h->status == 206 ? 0 : first_wanted(r, h->length);
    const uint64_t from = sm_max(x->received, skipped),
                   to = sm_min(x->received + bytes, skipped + r->bytes);
    if (from < to) memcpy(r->data + (from - skipped), data + (from - x->received), to - from);
    x->received += bytes;
    /* Without a length, only the end of the body tells the object's size. */
    x->satisfied = h->status == 200 && h->has_length && x->received >= skipped + r->bytes &&
                   x->received < h->length;
    if (x->received > skipped + r->bytes + MOST_SKIPPED_BYTES)
        x->misfit = "the server ignores requests for ranges and gives no length; download the file";
    return x->satisfied || x->misfit ? 0 : bytes;
}

/* Whether both URLs have one scheme, host and port. */
static bool same_origin(const char *a, const char *b)
{
    const sm_address parts = sm_address_parse(a);
    const size_t length = (size_t)(parts.bucket - a) + (size_t)parts.bucket_length;
    return strncmp(a, b, length) == 0 && b[length] == '/';
}

static bool add_header(exchange *x, const char *line)
{
    struct curl_slist *longer = curl_slist_append(x->headers, line);
    if (longer) x->headers = longer;
    return longer;
}

/* Keys sign nothing for a host that we were redirected to. TLS guards a body as a hash would. */
static bool make_headers(const sm_client *c, exchange *x, bool signable)
{
    const sm_request *r = x->request;
    sm_text lines = {0};
    if (r->headers.size) sm_text_append(&lines, r->headers.data, r->headers.size);
    if (r->at_end)
        sm_text_print(&lines, "range:bytes=-%" PRIu64 "%c", r->bytes, 0);
    else if (r->bytes)
        sm_text_print(&lines, "range:bytes=%" PRIu64 "-%" PRIu64 "%c", r->offset,
                      r->offset + r->bytes - 1, 0);
    if (signable && c->settings.key_id) {
        const bool guarded = r->body.size && strncmp(x->url.data, "https:", 6) == 0;
        sm_sign(&c->settings,
                &(sm_signing){r->method, x->url.data, x->region, guarded ? NULL : &r->body,
                              x->sent + c->clock_lead},
                &lines);
        x->key_hash = key_hash(&c->settings);
    }
    /* Without these two, libcurl would wait before a body, and call it a form. */
    bool made = !lines.failed && add_header(x, "expect:") && add_header(x, "content-type:");
    for (size_t at = 0; made && at < lines.size; at += strlen(lines.data + at) + 1)
        made = add_header(x, lines.data + at);
    sm_text_free(&lines);
    return made;
}

static void trust(CURL *handle, const sm_store_settings *s)
{
    const char *file = s->ca_file;
#if LIBCURL_VERSION_NUM >= 0x075700
    if (!file) curl_easy_getinfo(handle, CURLINFO_CAINFO, &file);
#endif
    if (s->ca_file) curl_easy_setopt(handle, CURLOPT_CAINFO, s->ca_file);
    /* With a folder beside it, the file is parsed again for each connection. */
    if (file || s->ca_folder) curl_easy_setopt(handle, CURLOPT_CAPATH, s->ca_folder);
}

static void configure(const sm_store_settings *s, exchange *x)
{
    const sm_request *r = x->request;
    CURL *handle = x->handle;
    curl_easy_setopt(handle, CURLOPT_URL, x->url.data);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, x->headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "slabmill/" SM_VERSION);
    /* HTTP/2 would put all transfers on one connection, whose speed stores limit. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 64L * 1024);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, s->stall_seconds);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 64L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, s->stall_seconds);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, r->method);
    if (r->method[0] == 'P') {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)r->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, r->body.size ? r->body.data : "");
    }
    trust(handle, s);
}

static const char *prepare(const sm_client *c, exchange *x)
{
    const sm_request *r = x->request;
    const sm_address a = sm_address_parse(r->address);
    if (sm_address_fault(r->address)) return sm_address_fault(r->address);
    if (a.scheme == SM_SCHEME_S3 && c->settings.s3_fault.text[0]) return c->settings.s3_fault.text;
    snprintf(x->region, sizeof x->region, "%s", region_of(c, &a));
    sm_store_url(&c->settings, r->address, x->region, &x->url);
    if (r->query.size) sm_text_print(&x->url, "?%s", r->query.data);
    const bool at_home = !r->location || (!x->url.failed && same_origin(x->url.data, r->location));
    if (r->location) {
        x->url.size = 0;
        sm_text_print(&x->url, "%s", r->location);
    }
    if (x->url.failed || !make_headers(c, x, a.scheme == SM_SCHEME_S3 && at_home) ||
        !(x->handle = curl_easy_init()))
        return "out of memory";
    configure(&c->settings, x);
    return NULL;
}

CURL *sm_exchange_begin(sm_client *client, sm_request *r)
{
    exchange *x = r->exchange = malloc(sizeof *x);
    if (x) *x = (exchange){.request = r, .sent = time(NULL)};
    const char *fault = x ? prepare(client, x) : "out of memory";
    sm_text_free(&r->text);
    r->reason = (sm_phrase){{0}};
    r->status = 0;
    r->failed = true;
    if (!fault) return x->handle;
    sm_phrase_append(&r->reason, "%s", fault);
    return NULL;
}

CURL *sm_exchange_handle(const sm_request *request)
{
    return request->exchange ? request->exchange->handle : NULL;
}

void sm_exchange_end(sm_request *request)
{
    exchange *x = request->exchange;
    if (!x) return;
    curl_easy_cleanup(x->handle);
    curl_slist_free_all(x->headers);
    sm_text_free(&x->url);
    free(x);
    request->exchange = NULL;
}

/* Dates have whole seconds. The lead is rounded up, so that nothing old passes for a change. */
static int64_t clock_lead_ns(const exchange *x)
{
    const time_t date = x->head.cached ? -1 : curl_getdate(x->head.date, NULL);
    if (date <= 0 || date > INT64_MAX / 2000000000 || (date >= x->sent && date <= time(NULL)))
        return 0;
    return (int64_t)(date + 1 - x->sent) * 1000000000;
}

static sm_verdict succeed(exchange *x, sm_stored_kind kind, uint64_t total)
{
    sm_request *r = x->request;
    const sm_reply_head *h = &x->head;
    const time_t modified = curl_getdate(h->modified, NULL);
    r->failed = false;
    r->clock_lead_ns = clock_lead_ns(x);
    r->offset = first_wanted(r, total);
    r->bytes = sm_min(r->bytes, sm_less(total, r->offset));
    r->stat = (sm_stat){.kind = kind, .bytes = total, .mark = h->mark};
    memcpy(r->etag, h->etag, sizeof r->etag);
    if (kind == SM_STORED_NOTHING) return SM_ENDED;
    r->stat.stamp = sm_hash_text(total, h->etag[0] ? h->etag : h->modified) | 1;
    if (modified > 0)
        r->stat.changed_ns = sm_mul((uint64_t)modified, 1000000000) - (uint64_t)r->clock_lead_ns;
    return SM_ENDED;
}

static sm_verdict judge_range(exchange *x)
{
    const sm_reply_head *h = &x->head;
    const uint64_t total = h->status == 206 ? h->total : h->has_length ? h->length : x->received;
    if (h->status == 206 && (!h->has_range || x->received != h->last - h->first + 1)) {
        sm_phrase_append(&x->request->reason, "the reply was cut short");
        return SM_AGAIN;
    }
    /* A server that shows a folder's index sends us to its name with a slash. */
    const bool folder = x->url.data[x->url.size - 1] == '/';
    return succeed(x, folder ? SM_STORED_FOLDER : SM_STORED_FILE, total);
}

static sm_verdict judge_transfer(const sm_client *c, exchange *x, CURLcode outcome)
{
    sm_request *r = x->request;
    r->status = 0;
    if (x->misfit) {
        sm_phrase_append(&r->reason, "%s", x->misfit);
        return SM_ENDED;
    }
    switch (outcome) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        sm_phrase_append(&r->reason, "the server's certificate cannot be verified; name the file "
                                     "of its authority in AWS_CA_BUNDLE or SSL_CERT_FILE");
        return SM_ENDED;
    case CURLE_OPERATION_TIMEDOUT:
        sm_phrase_append(&r->reason, "the server sent nothing for %ld s",
                         c->settings.stall_seconds);
        r->attempts += STALL_ATTEMPTS - 1;
        return SM_AGAIN;
    case CURLE_PARTIAL_FILE:
        sm_phrase_append(&r->reason, "the reply was cut short");
        return SM_AGAIN;
    default: sm_phrase_append(&r->reason, "%s", curl_easy_strerror(outcome));
    }
    /* These seldom pass, and are mostly a slip in an address. */
    if (outcome == CURLE_COULDNT_RESOLVE_HOST) r->attempts++;
    return outcome == CURLE_URL_MALFORMAT || outcome == CURLE_UNSUPPORTED_PROTOCOL ? SM_ENDED
                                                                                   : SM_AGAIN;
}

/* For a cause that has been dealt with, and so costs no attempt. */
static sm_verdict at_once(sm_request *r)
{
    if (++r->redirects > MOST_REDIRECTS) {
        r->reason = (sm_phrase){"the server redirects without end"};
        return SM_ENDED;
    }
    r->attempts--;
    r->not_before = -1;
    return SM_AGAIN;
}

static sm_verdict follow(exchange *x, const char *location)
{
    sm_request *r = x->request;
    const bool secure = strncmp(x->url.data, "https:", 6) == 0;
    if (strncmp(location, "https://", 8) != 0 && (secure || strncmp(location, "http://", 7) != 0)) {
        sm_phrase_append(&r->reason, ", to an address that is not %s", secure ? "https" : "http");
        return SM_ENDED;
    }
    free(r->location);
    r->location = strdup(location);
    return r->location ? at_once(r) : SM_ENDED;
}

/* Gives whether S3 has told us something that makes another try worth while. */
static bool learn(sm_client *c, const exchange *x, const char *code)
{
    const sm_request *r = x->request;
    const sm_address a = sm_address_parse(r->address);
    const sm_phrase told = sm_reply_value(&r->text, "/Error/Region");
    const char *region = x->head.region[0] ? x->head.region : told.text;
    if (a.scheme != SM_SCHEME_S3) return false;
    if (r->status < 403 && sm_is_region(region) && strcmp(region, x->region) != 0) {
        if (strcmp(region, region_of(c, &a)) == 0) return true;
        const size_t slot = c->moved_count++ % SM_COUNT(c->moved);
        c->moved[slot].bucket = bucket_hash(&a);
        snprintf(c->moved[slot].region, sizeof c->moved->region, "%.63s", region);
        return true;
    }
    if (strcmp(code, "RequestTimeTooSkewed") == 0 && r->redirects < 2) {
        c->clock_lead = clock_lead_ns(x) / 1000000000;
        return true;
    }
    if (strcmp(code, "ExpiredToken") != 0) return false;
    sm_store_settings_free(&c->settings); /* the profile may have been renewed */
    sm_store_settings_load(&c->settings);
    return key_hash(&c->settings) != x->key_hash;
}

static const char *advice_for(const exchange *x, const char *code)
{
    if (strcmp(code, "ExpiredToken") == 0) return "; renew the keys, and run the job again";
    if (strcmp(code, "InvalidAccessKeyId") == 0 || strcmp(code, "SignatureDoesNotMatch") == 0)
        return "; check the keys, and the endpoint that they are for";
    if (x->head.status != 403 || x->request->address[0] != 's') return "";
    return x->key_hash
               ? "; the keys lack that right, or the object is absent and they may not list "
                 "the bucket"
               : "; no keys were found, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                 "or AWS_PROFILE";
}

/* Of all that a server says, only its code is shown: the rest can quote keys. */
static sm_verdict judge_refusal(sm_client *c, exchange *x, const char *code)
{
    sm_request *r = x->request;
    const long status = r->status;
    const size_t letters = strspn(code, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    sm_phrase_append(&r->reason, "the server answered %ld", status);
    if (letters && letters < 48 && !code[letters]) sm_phrase_append(&r->reason, " (%s)", code);
    sm_phrase_append(&r->reason, "%s", advice_for(x, code));
    if (learn(c, x, code)) return at_once(r);
    const char *location = NULL;
    curl_easy_getinfo(x->handle, CURLINFO_REDIRECT_URL, &location);
    if (status / 100 == 3 && location) return follow(x, location);
    r->not_before = sm_seconds() + (double)sm_min(x->head.retry_seconds, MOST_RETRY_SECONDS);
    if (status == 429 || status == 503) return SM_THROTTLED;
    const bool passing = (status >= 500 && status != 501) || status == 408 || status == 200 ||
                         strcmp(code, "RequestTimeout") == 0 ||
                         strcmp(code, "ConditionalRequestConflict") == 0;
    return passing ? SM_AGAIN : SM_ENDED;
}

sm_verdict sm_exchange_judge(sm_client *c, sm_request *r, CURLcode outcome)
{
    exchange *x = r->exchange;
    const long status = r->status = x->head.status;
    r->attempts++;
    /* A refusal can come before the whole body is sent, and break the connection. */
    if (outcome != CURLE_OK && !x->satisfied && (status < 400 || status == 404))
        return judge_transfer(c, x, outcome);
    if (r->bytes && (status == 200 || status == 206)) return judge_range(x);
    if (r->bytes && status == 416) return succeed(x, SM_STORED_FILE, 0);

    /* A copy, or the end of an upload, can fail after its status has gone out. */
    const bool listing = status == 200 && r->method[0] == 'G';
    const sm_phrase code = listing ? (sm_phrase){{0}} : sm_reply_value(&r->text, "/Error/Code");
    if (status / 100 == 2 && !r->bytes && !code.text[0]) return succeed(x, SM_STORED_FILE, 0);
    if (status == 404 && (r->bytes || r->method[0] == 'D') &&
        strcmp(code.text, "NoSuchBucket") != 0)
        return succeed(x, SM_STORED_NOTHING, 0);
    return judge_refusal(c, x, code.text);
}
