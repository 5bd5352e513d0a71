/* What an object store's replies say: their headers, errors and listings. Pure. */
#pragma once

#include "base/arena.h"
#include "storage/storage.h"

/* Starts zeroed. */
typedef struct {
    long status;
    bool has_length, has_range;
    uint64_t length;
    uint64_t first, last, total; /* of Content-Range */
    bool cached;                 /* so `date` is not now */
    char date[40], modified[40], etag[128], region[64];
    uint64_t retry_seconds, mark;
} sm_reply_head;

/* Takes in one line, which has no NUL after it. A status line starts afresh. */
void sm_reply_head_add(sm_reply_head *head, const char *line, size_t bytes);

/* The text of the element at `path`, or "". */
sm_phrase sm_reply_value(const sm_text *document, const char *path);

typedef struct {
    char *key; /* a folder's ends in a slash */
    sm_stat stat;
} sm_listed;

typedef struct {
    sm_listed *items;
    size_t count;
    const char *next; /* the token for the next page, or NULL */
} sm_listing_page;

/* Gives false for anything but a whole page of a listing. */
bool sm_listing_page_parse(const sm_text *document, sm_arena *arena, sm_listing_page *page);
