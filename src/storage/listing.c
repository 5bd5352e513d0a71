/* Listing buckets, and the patterns that rest on that. */
#include "storage/address.h"
#include "storage/remote.h"
#include "storage/reply.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    sm_path bucket, prefix; /* which is empty or ends in a slash */
    const char *start;
    bool deep;
    sm_storage_visit *visit;
    void *user;
} listing;

static sm_request *ask_for_page(const listing *l, const char *token)
{
    sm_request *request = sm_remote_request("GET", l->bucket.text);
    if (!request) return NULL;
    sm_text *query = &request->query;
    sm_text_print(query,
                  "list-type=2&encoding-type=url%s&prefix=", l->deep ? "" : "&delimiter=%2F");
    sm_url_escape(query, l->prefix.text, strlen(l->prefix.text), "");
    sm_url_escape(query, l->start, strlen(l->start), "");
    if (token) sm_text_print(query, "&continuation-token=");
    if (token) sm_url_escape(query, token, strlen(token), "");
    sm_remote_send(request);
    return request;
}

static sm_status visit_page(const listing *l, const sm_listing_page *page, int64_t clock_lead_ns,
                            sm_error *err)
{
    const size_t skipped = strlen(l->prefix.text);
    for (sm_listed *item = page->items; item < page->items + page->count; item++) {
        size_t length = strlen(item->key);
        if (length <= skipped || strncmp(item->key, l->prefix.text, skipped) != 0) continue;
        /* Some tools leave an empty object that stands for a folder. */
        const bool slashed = item->key[length - 1] == '/';
        if (slashed && (item->stat.kind == SM_STORED_FILE || length == skipped + 1)) continue;
        item->key[length - slashed] = '\0';
        if (item->stat.changed_ns) item->stat.changed_ns -= (uint64_t)clock_lead_ns;
        sm_path path;
        SM_TRY(sm_path_print(&path, err, "%s/%s", l->bucket.text, item->key));
        SM_TRY(l->visit(l->user, path.text, item->key + skipped, &item->stat, err));
    }
    return SM_OK;
}

/* A refusal is no fault of the store: many let objects be read, but not listed. */
static sm_status read_page(sm_request *request, const char *folder, sm_arena *arena,
                           sm_listing_page *page, sm_error *err)
{
    if (!request) return sm_fail_memory(err);
    sm_status rc = sm_remote_await(request, "list", 0, err);
    if (rc == SM_FAILED && (request->status == 403 || request->status == 501))
        return sm_fail(err, SM_INVALID, "cannot list %s: %s", folder, request->reason.text);
    if (rc == SM_OK && !sm_listing_page_parse(&request->text, arena, page))
        rc = sm_fail(err, SM_FAILED, "cannot list %s: the server's reply is no listing", folder);
    return sm_storage_remember(rc, err);
}

sm_status sm_remote_list(const char *folder, const char *start, bool deep, sm_storage_visit *visit,
                         void *user, sm_error *err)
{
    const sm_address a = sm_address_parse(folder);
    if (a.scheme == SM_SCHEME_HTTP)
        return sm_fail(err, SM_INVALID, "cannot list %s: HTTP has no listings", folder);
    listing l = {.start = start, .deep = deep, .visit = visit, .user = user};
    const size_t length = strlen(a.key);
    SM_TRY(
        sm_path_print(&l.bucket, err, "%.*s", (int)(a.bucket - folder) + a.bucket_length, folder));
    SM_TRY(sm_path_print(&l.prefix, err, "%s%s", a.key,
                         length && a.key[length - 1] != '/' ? "/" : ""));

    sm_request *request = ask_for_page(&l, NULL);
    uint64_t last_token = 0;
    sm_status rc = SM_OK;
    for (bool more = true; more && rc == SM_OK;) {
        sm_arena arena = {0};
        sm_listing_page page = {0};
        rc = read_page(request, folder, &arena, &page, err);
        const int64_t clock_lead_ns = rc == SM_OK ? request->clock_lead_ns : 0;
        more = rc == SM_OK && page.next;
        if (more && sm_hash_text(0, page.next) == last_token)
            rc = sm_storage_remember(
                sm_fail(err, SM_FAILED, "cannot list %s: the server repeats a page", folder), err);
        if (more) last_token = sm_hash_text(0, page.next);
        sm_request_free(request);
        request = more ? ask_for_page(&l, page.next) : NULL;
        if (rc == SM_OK) rc = visit_page(&l, &page, clock_lead_ns, err);
        sm_arena_free(&arena);
    }
    sm_request_free(request);
    return rc;
}

/* One part of a pattern, between slashes, and what follows it. */
typedef struct {
    const char *part, *rest;
    sm_text *addresses;
} matching;

static sm_status match_in(const char *folder, const char *pattern, sm_text *addresses,
                          sm_error *err);

static sm_status match_entry(void *user, const char *path, const char *name, const sm_stat *stat,
                             sm_error *err)
{
    const matching *m = user;
    if (fnmatch(m->part, name, FNM_PERIOD) != 0) return SM_OK;
    if (*m->rest && stat->kind != SM_STORED_FOLDER) return SM_OK;
    if (*m->rest && m->rest[1]) return match_in(path, m->rest + 1, m->addresses, err);
    sm_text_append(m->addresses, path, strlen(path) + 1);
    return SM_OK;
}

static sm_status match_in(const char *folder, const char *pattern, sm_text *addresses,
                          sm_error *err)
{
    sm_path part, start;
    const size_t length = strcspn(pattern, "/");
    SM_TRY(sm_path_print(&part, err, "%.*s", (int)length, pattern));
    SM_TRY(sm_path_print(&start, err, "%.*s", (int)strcspn(pattern, "/*?[\\"), pattern));
    return sm_remote_list(folder, start.text, false, match_entry,
                          &(matching){part.text, pattern + length, addresses}, err);
}

sm_status sm_storage_match(const char *pattern, sm_text *addresses, sm_error *err)
{
    const sm_address a = sm_address_parse(pattern);
    const char *wild = a.key + strcspn(a.key, "*?[");
    while (wild > a.key && wild[-1] != '/') wild--;
    sm_path folder;
    SM_TRY(sm_path_print(&folder, err, "%.*s", (int)(wild - pattern) - 1, pattern));
    SM_TRY(match_in(folder.text, wild, addresses, err));
    return sm_text_check(addresses, err);
}
