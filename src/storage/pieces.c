/* Reading objects. A *piece* is a range of one, and costs one request.
 *
 * Hinted pieces wait in order, are sent for while the window has room, and go once they are read.
 * A small read that nobody hinted is taken for metadata: it brings a whole block, which is kept. */
#include "base/checked.h"
#include "storage/remote.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES (256 * SM_KIB)
#define MOST_PIECE_BYTES (4 * SM_MIB)

/* Hints this near each other share a request, up to a length that leaves many to run at once. */
#define GAP_BYTES (32 * SM_KIB)
#define MOST_JOINED_BYTES SM_MIB

#define REQUEST_BYTES (2 * SM_KIB) /* what a piece takes beside its data */

enum { MOST_AHEAD = 1024, MOST_KEPT = 512 };

typedef struct {
    uint64_t key; /* stands for the address */
    uint64_t offset, bytes;
    bool at_end; /* so its offset is not known yet */
    bool keep, sent, arrived;
    uint64_t passed_bytes; /* of later pieces that were read before it */
    sm_request *request;
} piece;

/* In the order of hints, and of use. */
typedef struct {
    size_t count;
    piece items[MOST_AHEAD + 1];
} piece_list;

static piece_list ahead, kept;
static bool reading; /* objects have been read since hints were last dropped */

static uint64_t piece_limit(void)
{
    return sm_min(MOST_PIECE_BYTES, sm_remote_window_bytes() / 8);
}

static uint64_t held_by(const piece *p)
{
    return p->sent ? p->bytes + REQUEST_BYTES : 0;
}

static uint64_t held_in(const piece_list *list)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < list->count; i++) bytes += held_by(&list->items[i]);
    return bytes;
}

static piece take(piece_list *list, piece *p)
{
    const piece taken = *p;
    memmove(p, p + 1, (size_t)(list->items + --list->count - p) * sizeof *p);
    return taken;
}

static void drop(piece_list *list, piece *p)
{
    sm_request_free(take(list, p).request);
}

static bool is_kept(const piece *p)
{
    return p >= kept.items && p < kept.items + kept.count;
}

/* A piece of the object that holds `offset`, or with UINT64_MAX any piece of it. */
static piece *find(uint64_t key, const char *address, uint64_t offset)
{
    for (piece_list *list = &kept; list; list = list == &kept ? &ahead : NULL)
        for (piece *p = list->items; p < list->items + list->count; p++)
            if (p->key == key &&
                (offset == UINT64_MAX || (!p->at_end && offset - p->offset < p->bytes)) &&
                strcmp(p->request->address, address) == 0)
                return p;
    return NULL;
}

/* NULL without memory. One that is needed now makes room for itself. */
static piece *add(const char *address, piece wanted, bool needed)
{
    if (ahead.count == MOST_AHEAD && !needed) return NULL;
    if (ahead.count == MOST_AHEAD) drop(&ahead, &ahead.items[MOST_AHEAD - 1]);
    wanted.request = sm_remote_request("GET", address);
    if (!wanted.request) return NULL;
    reading = true;
    ahead.items[ahead.count] = wanted;
    return &ahead.items[ahead.count++];
}

static void send(piece *p)
{
    p->request->offset = p->offset;
    p->request->bytes = p->bytes;
    p->request->at_end = p->at_end;
    p->sent = true;
    sm_remote_send(p->request);
}

/* Gives whether all before `end` are on their way. Those that reads have passed may be stale. */
static bool send_from(piece *first, const piece *end, uint64_t limit_bytes)
{
    uint64_t held = held_in(&ahead);
    for (piece *p = first; p < end; p++) {
        if (p->sent || p->passed_bytes) continue;
        if (held + p->bytes + REQUEST_BYTES > limit_bytes) return false;
        send(p);
        held += held_by(p);
    }
    return true;
}

/* The last quarter of the window is for reads that were not foreseen. The newest piece is held
 * back while hints may still lengthen it. */
static bool send_hinted(bool newest_too)
{
    return send_from(ahead.items, ahead.items + ahead.count - (ahead.count && !newest_too),
                     sm_remote_window_bytes() / 4 * 3);
}

/* A hint that is passed by a whole window of later ones was for nothing. */
static piece *pass_earlier(piece *p)
{
    for (size_t i = (size_t)(p - ahead.items); i-- > 0;) {
        ahead.items[i].passed_bytes += sm_max(p->bytes, 16 * SM_KIB);
        if (ahead.items[i].passed_bytes <= sm_remote_window_bytes()) continue;
        drop(&ahead, &ahead.items[i]);
        p--;
    }
    return p;
}

static piece *keep(piece_list *from, piece *p)
{
    const piece taken = take(from, p);
    while (kept.count && (kept.count == MOST_KEPT ||
                          held_in(&kept) + held_by(&taken) > sm_remote_window_bytes() / 4))
        drop(&kept, kept.items);
    kept.items[kept.count] = taken;
    return &kept.items[kept.count++];
}

/* Waits for a piece, which may move. After a failure it is gone. */
static sm_status receive(piece **at, long *status, sm_error *err)
{
    piece *p = *at;
    if (is_kept(p)) *at = keep(&kept, p);
    if ((*at)->arrived) return SM_OK;
    if (!p->sent) {
        send(p);
        send_from(p, ahead.items + ahead.count, sm_remote_window_bytes() / 8 * 7);
    }
    send_hinted(false);
    sm_request *request = p->request;
    const sm_status rc = sm_remote_await(request, "read", 0, err);
    if (rc != SM_OK) {
        *status = rc == SM_FAILED ? request->status : 0;
        drop(&ahead, p);
        return rc;
    }
    p->arrived = true;
    p->at_end = false;
    p->offset = request->offset;
    p->bytes = request->bytes;
    if (p->keep) {
        unsigned char *fitted = realloc(request->data, p->bytes + 1);
        if (fitted) request->data = fitted;
    }
    *at = p->keep ? keep(&ahead, p) : pass_earlier(p);
    return SM_OK;
}

/* Any piece of an object tells what opening it would. */
static piece *find_opening(const char *address, const sm_opening *opening, bool needed)
{
    const uint64_t key = sm_hash_text(0, address);
    piece *p = find(key, address, UINT64_MAX);
    if (p) p->passed_bytes = 0;
    if (p) return p;
    const sm_opening first = opening ? *opening : (sm_opening){BLOCK_BYTES, .kept = true};
    return add(address,
               (piece){.key = key,
                       .bytes = sm_max(1, sm_min(first.bytes, sm_remote_window_bytes() / 8)),
                       .at_end = first.at_end,
                       .keep = first.kept},
               needed);
}

static sm_status open_object(const char *address, const sm_opening *opening, sm_stat *stat,
                             long *status, sm_error *err)
{
    SM_TRY(sm_storage_check(SM_OK, err));
    piece *p = find_opening(address, opening, true);
    if (!p) return sm_fail_memory(err);
    SM_TRY(receive(&p, status, err));
    *stat = p->request->stat;
    if (!p->bytes && !p->keep) drop(&ahead, p);
    return SM_OK;
}

sm_status sm_remote_open(const char *address, const sm_opening *opening, sm_stat *stat,
                         sm_error *err)
{
    long status;
    return sm_storage_remember(open_object(address, opening, stat, &status, err), err);
}

bool sm_storage_has_object(const char *address)
{
    sm_stat stat = {0};
    sm_error failure;
    long status = 0;
    const sm_status rc = open_object(address, NULL, &stat, &status, &failure);
    if (status != 403) (void)sm_storage_remember(rc, &failure);
    return stat.kind == SM_STORED_FILE && stat.bytes > 0;
}

void sm_remote_hint_opening(const char *address, const sm_opening *opening)
{
    if (!sm_storage_has_failed() && find_opening(address, opening, false)) send_hinted(true);
}

/* Lengthens the newest piece to take in some of the range, and gives how much. */
static uint64_t join(uint64_t key, const char *address, uint64_t bytes, uint64_t offset)
{
    piece *last = ahead.count ? &ahead.items[ahead.count - 1] : NULL;
    if (!last || last->key != key || last->sent || last->keep || last->at_end ||
        offset - (last->offset + last->bytes) > GAP_BYTES ||
        offset + bytes - last->offset > sm_min(MOST_JOINED_BYTES, piece_limit()) ||
        strcmp(last->request->address, address) != 0)
        return 0;
    last->bytes = offset + bytes - last->offset;
    return bytes;
}

void sm_remote_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset)
{
    const uint64_t key = sm_hash_text(0, blob->path), end = offset + bytes;
    const size_t before = ahead.count;
    while (offset < end && !sm_storage_has_failed()) {
        piece *p = find(key, blob->path, offset);
        if (!p && join(key, blob->path, end - offset, offset)) break;
        if (!p)
            p = add(blob->path, (piece){key, offset, .bytes = sm_min(end - offset, piece_limit())},
                    false);
        if (!p) break;
        p->passed_bytes = 0;
        offset = p->offset + p->bytes;
    }
    if (ahead.count > before) send_hinted(false);
}

/* A piece that holds the first of the bytes, if the object is still as it was. */
static sm_status piece_for(const sm_blob *blob, uint64_t bytes, uint64_t offset, piece **found,
                           sm_error *err)
{
    const uint64_t key = sm_hash_text(0, blob->path);
    const piece block = {key, offset / BLOCK_BYTES * BLOCK_BYTES, BLOCK_BYTES, .keep = true},
                own = {key, offset, .bytes = sm_min(bytes, piece_limit())};
    long status;
    *found = find(key, blob->path, offset);
    if (!*found) *found = add(blob->path, bytes < BLOCK_BYTES ? block : own, true);
    if (!*found) return sm_fail_memory(err);
    SM_TRY(receive(found, &status, err));
    const sm_stat *now = &(*found)->request->stat;
    if (now->stamp == blob->stat.stamp && offset - (*found)->offset < (*found)->bytes) return SM_OK;
    return sm_fail(err, SM_FAILED,
                   "%s %s while the job was running; run it again when nothing is changing its "
                   "inputs",
                   blob->path, now->kind == SM_STORED_NOTHING ? "was removed" : "changed");
}

sm_status sm_remote_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                         sm_error *err)
{
    SM_TRY(sm_storage_check(SM_OK, err));
    if (bytes >= BLOCK_BYTES) sm_remote_hint(blob, bytes, offset);
    for (uint64_t done = 0; done < bytes;) {
        piece *p;
        SM_TRY(sm_storage_remember(piece_for(blob, bytes - done, offset + done, &p, err), err));
        const uint64_t from = offset + done - p->offset,
                       some = sm_min(bytes - done, p->bytes - from);
        memcpy((char *)data + done, p->request->data + from, some);
        done += some;
        if (!p->keep && from + some == p->bytes) drop(&ahead, p);
    }
    return SM_OK;
}

bool sm_storage_wants_hints(void)
{
    return reading && send_hinted(true) && ahead.count < MOST_AHEAD / 2;
}

static void drop_object(piece_list *list, const char *address)
{
    for (size_t i = list->count; i-- > 0;)
        if (!address || strcmp(list->items[i].request->address, address) == 0)
            drop(list, &list->items[i]);
}

void sm_remote_forget_object(const char *address)
{
    drop_object(&ahead, address);
    drop_object(&kept, address);
}

void sm_storage_drop_hints(void)
{
    drop_object(&ahead, NULL);
    reading = false;
}

void sm_storage_forget(void)
{
    sm_storage_drop_hints();
    drop_object(&kept, NULL);
}
