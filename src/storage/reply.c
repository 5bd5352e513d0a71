#include "storage/reply.h"

#include "base/checked.h"
#include "storage/address.h"
#include "storage/request.h"
#include "storage/xml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* Reads digits and then `end`, and moves past both. */
static bool take_number(const char **text, char end, uint64_t *number)
{
    const size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18 || (*text)[digits] != end) return false;
    *number = strtoull(*text, NULL, 10);
    *text += digits + (end != '\0');
    return true;
}

static bool take_range(const char *text, sm_reply_head *head)
{
    if (strncasecmp(text, "bytes ", 6) != 0) return false;
    text += 6;
    return take_number(&text, '-', &head->first) && take_number(&text, '/', &head->last) &&
           take_number(&text, '\0', &head->total) && head->first <= head->last &&
           head->last < head->total;
}

#define COPY(to, text) snprintf(to, sizeof(to), "%.*s", (int)sizeof(to) - 1, text)

void sm_reply_head_add(sm_reply_head *head, const char *line, size_t bytes)
{
    char name[256];
    while (bytes && strchr(" \t\r\n", line[bytes - 1])) bytes--;
    snprintf(name, sizeof name, "%.*s", (int)sm_min(bytes, sizeof name - 1), line);
    if (strncmp(name, "HTTP/", 5) == 0)
        *head = (sm_reply_head){.status = strtol(name + strcspn(name, " "), NULL, 10)};
    char *colon = strchr(name, ':');
    if (!colon) return;
    *colon = '\0';
    const char *value = colon + 1 + strspn(colon + 1, " \t");
    if (!strcasecmp(name, "content-length"))
        head->has_length = take_number(&value, '\0', &head->length);
    else if (!strcasecmp(name, "content-range"))
        head->has_range = take_range(value, head);
    else if (!strcasecmp(name, "etag"))
        COPY(head->etag, value);
    else if (!strcasecmp(name, "last-modified"))
        COPY(head->modified, value);
    else if (!strcasecmp(name, "date"))
        COPY(head->date, value);
    else if (!strcasecmp(name, "age"))
        head->cached = true;
    else if (!strcasecmp(name, "retry-after"))
        take_number(&value, '\0', &head->retry_seconds);
    else if (!strcasecmp(name, "x-amz-bucket-region"))
        COPY(head->region, value);
    else if (!strcasecmp(name, SM_MARK_HEADER))
        head->mark = strtoull(value, NULL, 16);
}

typedef struct {
    const char *path;
    sm_phrase found;
} search;

static void match_path(void *user, const char *path, const char *text)
{
    search *s = user;
    if (strcmp(path, s->path) == 0) COPY(s->found.text, text);
}

sm_phrase sm_reply_value(const sm_text *document, const char *path)
{
    search s = {.path = path};
    return sm_xml_each(document, match_path, &s) ? s.found : (sm_phrase){{0}};
}

/* "2024-05-06T07:08:09.123Z", in nanoseconds; or 0. */
static uint64_t time_of(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    const time_t seconds = rest ? timegm(&parts) : 0;
    if (seconds <= 0) return 0;
    uint64_t nanoseconds = sm_mul((uint64_t)seconds, 1000000000), unit = 1000000000;
    for (rest += *rest == '.'; *rest >= '0' && *rest <= '9'; rest++)
        nanoseconds = sm_add(nanoseconds, (unit /= 10) * (uint64_t)(*rest - '0'));
    return nanoseconds;
}

typedef struct {
    sm_arena *arena;
    sm_listing_page *page;
    sm_listed item;
    bool seen, truncated, escaped, broken;
} page_reader;

static char *copy_of(page_reader *r, const char *text)
{
    char *copy = sm_arena_copy(r->arena, text, strlen(text));
    r->broken |= !copy;
    return copy;
}

static void end_item(page_reader *r, sm_stored_kind kind)
{
    sm_error ignored;
    r->item.stat.kind = kind;
    r->broken |=
        !r->item.key || SM_PUSH(r->arena, r->page->items, r->page->count, &ignored) != SM_OK;
    if (!r->broken) r->page->items[r->page->count - 1] = r->item;
    r->item = (sm_listed){0};
}

static void read_element(void *user, const char *path, const char *text)
{
    static const char root[] = "/ListBucketResult";
    page_reader *r = user;
    if (strncmp(path, root, strlen(root)) != 0) return;
    path += strlen(root);
    r->seen |= !*path;
    if (!strcmp(path, "/Contents/Key") || !strcmp(path, "/CommonPrefixes/Prefix"))
        r->item.key = copy_of(r, text);
    else if (!strcmp(path, "/Contents/Size"))
        r->broken |= !take_number(&text, '\0', &r->item.stat.bytes);
    else if (!strcmp(path, "/Contents/LastModified"))
        r->item.stat.changed_ns = time_of(text);
    else if (!strcmp(path, "/Contents"))
        end_item(r, SM_STORED_FILE);
    else if (!strcmp(path, "/CommonPrefixes"))
        end_item(r, SM_STORED_FOLDER);
    else if (!strcmp(path, "/IsTruncated"))
        r->truncated = !strcmp(text, "true");
    else if (!strcmp(path, "/NextContinuationToken") && *text)
        r->page->next = copy_of(r, text);
    else if (!strcmp(path, "/EncodingType"))
        r->escaped = !strcmp(text, "url");
}

bool sm_listing_page_parse(const sm_text *document, sm_arena *arena, sm_listing_page *page)
{
    *page = (sm_listing_page){0};
    page_reader r = {arena, .page = page};
    if (!sm_xml_each(document, read_element, &r) || !r.seen || r.broken) return false;
    for (size_t i = 0; r.escaped && i < page->count; i++)
        if (!sm_url_unescape(page->items[i].key)) return false;
    if (!r.truncated) page->next = NULL;
    return !r.truncated || page->next;
}
