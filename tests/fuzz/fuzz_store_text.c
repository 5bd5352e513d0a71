/* The input is taken in turn as an object store's headers, as its XML, as a profile file, and as
 * what follows the scheme of an address. Nothing is sent anywhere. */
#include "storage/reply.h"
#include "storage/settings.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void as_headers(const char *text, size_t size)
{
    sm_reply_head head = {0};
    for (size_t at = 0, bytes; at < size; at += bytes) {
        const char *end = memchr(text + at, '\n', size - at);
        bytes = end ? (size_t)(end - text) + 1 - at : size - at;
        sm_reply_head_add(&head, text + at, bytes);
    }
    if (head.has_range && (head.first > head.last || head.last >= head.total)) abort();
}

static void as_address(const char *scheme, const char *rest)
{
    sm_text address = {0}, url = {0};
    sm_text_print(&address, "%s%s", scheme, rest);
    if (!sm_address_fault(address.data)) {
        sm_store_url(&(sm_store_settings){.endpoint = "http://h"}, address.data, "r", &url);
        const sm_address parts = sm_address_parse(url.data), given = sm_address_parse(address.data);
        if (strpbrk(parts.key, " \r\n#")) abort();
        char *key = url.data + strlen("http://h/") + given.bucket_length + 1;
        if (given.scheme == SM_SCHEME_S3 && (!sm_url_unescape(key) || strcmp(key, given.key) != 0))
            abort();
    }
    sm_text_free(&address);
    sm_text_free(&url);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_text text = {0};
    sm_arena arena = {0};
    sm_listing_page page;
    bool found = false;
    sm_text_append(&text, data, size);
    as_headers((const char *)data, size);
    if (sm_listing_page_parse(&text, &arena, &page))
        for (size_t i = 0; i < page.count; i++)
            if (strlen(page.items[i].key) > 3 * size) abort();
    sm_reply_value(&text, "/Error/Code");
    if (sm_profile_value(text.data, "default", "region", &found, &arena) && !found) abort();
    as_address("s3://", text.data);
    as_address("http://", text.data);
    sm_arena_free(&arena);
    sm_text_free(&text);
    return 0;
}
