#include "storage/bucket.h"

#include "storage/address.h"
#include "storage/remote.h"
#include "storage/reply.h"
#include "storage/xml.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* S3 copies up to 5 GiB at once, but is silent while it does. */
#define COPIED_PART_BYTES (256 * SM_MIB)

enum { MOST_CHANGES = 256 };

typedef struct {
    sm_request *request;
    sm_upload *upload; /* of which it is a part, or NULL */
    int part;
} change;

/* A ring, in the order of sending. */
static struct {
    change items[MOST_CHANGES];
    size_t first, count;
    uint64_t bytes;
} pending;

static change take_oldest(void)
{
    const change oldest = pending.items[pending.first];
    pending.first = (pending.first + 1) % MOST_CHANGES;
    pending.count--;
    pending.bytes -= oldest.request->body.size;
    return oldest;
}

static void list_part(const change *c)
{
    const sm_phrase copied = sm_reply_value(&c->request->text, "/CopyPartResult/ETag");
    sm_text *listed = &c->upload->listed;
    sm_text_print(listed, "<Part><PartNumber>%d</PartNumber><ETag>", c->part);
    for (const char *at = copied.text[0] ? copied.text : c->request->etag; *at; at++)
        sm_text_print(listed, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
    sm_text_print(listed, "</ETag></Part>");
}

void sm_bucket_abandon(void)
{
    while (pending.count) sm_request_free(take_oldest().request);
}

/* A change that was merely cut off could still be made, after its traces have been cleared up. */
static void withdraw_all(void)
{
    sm_error ignored;
    for (size_t i = 0; i < pending.count; i++)
        pending.items[(pending.first + i) % MOST_CHANGES].request->withdrawn = true;
    while (pending.count &&
           sm_remote_await(pending.items[pending.first].request, "", 0, &ignored) != SM_STOPPED)
        sm_request_free(take_oldest().request);
    sm_bucket_abandon();
}

/* A failure gives up all changes, so it is remembered for those who sent the others. */
static sm_status await_oldest(sm_error *err)
{
    const change c = take_oldest();
    const sm_status rc =
        sm_remote_await(c.request, c.request->method[0] == 'D' ? "remove" : "write", 0, err);
    if (rc == SM_OK && c.upload) list_part(&c);
    sm_remote_forget_object(c.request->address);
    sm_request_free(c.request);
    if (rc != SM_OK) (rc == SM_STOPPED ? sm_bucket_abandon : withdraw_all)();
    return sm_storage_remember(rc, err);
}

sm_status sm_bucket_settle(sm_status status, sm_error *err)
{
    sm_error later;
    sm_status rc = SM_OK;
    if (status == SM_FAILED) withdraw_all();
    while (rc == SM_OK && pending.count) rc = await_oldest(status == SM_OK ? err : &later);
    return status != SM_OK ? status : rc;
}

/* Takes the request, which may be NULL for want of memory. */
static sm_status send(change c, sm_error *err)
{
    sm_status rc = c.request ? SM_OK : sm_fail_memory(err);
    while (rc == SM_OK && pending.count &&
           (pending.count == MOST_CHANGES || pending.items[pending.first].request->ended ||
            pending.bytes + c.request->body.size > sm_remote_window_bytes()))
        rc = await_oldest(err);
    if (rc != SM_OK) {
        sm_request_free(c.request);
        return rc;
    }
    pending.bytes += c.request->body.size;
    pending.items[(pending.first + pending.count++) % MOST_CHANGES] = c;
    sm_remote_send(c.request);
    return SM_OK;
}

static sm_request *request_in(const sm_upload *upload, const char *method)
{
    sm_request *request = sm_remote_request(method, upload->address);
    if (request && upload->id.size) sm_text_print(&request->query, "uploadId=%s", upload->id.data);
    if (request && !upload->id.size && upload->mark)
        sm_text_print(&request->headers, SM_MARK_HEADER ":%" PRIx64 "%c", upload->mark, 0);
    return request;
}

static void take_id(void *user, const char *path, const char *text)
{
    if (strcmp(path, "/InitiateMultipartUploadResult/UploadId") == 0)
        sm_url_escape(user, text, strlen(text), "");
}

static sm_status begin_parts(sm_upload *upload, sm_error *err)
{
    sm_request *request = request_in(upload, "POST");
    if (!request) return sm_fail_memory(err);
    sm_text_print(&request->query, "uploads=");
    sm_remote_send(request);
    sm_status rc = sm_remote_await(request, "write", 0, err);
    if (rc == SM_OK && (!sm_xml_each(&request->text, take_id, &upload->id) || !upload->id.size ||
                        upload->id.failed))
        rc =
            sm_fail(err, SM_FAILED, "cannot write %s: the server began no upload", upload->address);
    sm_request_free(request);
    return rc;
}

static sm_status next_part(sm_upload *upload, change *c, sm_error *err)
{
    if (!upload->id.size) SM_TRY(begin_parts(upload, err));
    *c = (change){request_in(upload, "PUT"), upload, ++upload->parts};
    if (!c->request) return sm_fail_memory(err);
    sm_text_print(&c->request->query, "&partNumber=%d", c->part);
    return SM_OK;
}

static sm_text take_text(sm_text *text)
{
    const sm_text taken = *text;
    *text = (sm_text){0};
    return taken;
}

static sm_status send_part(sm_upload *upload, sm_error *err)
{
    change c;
    SM_TRY(next_part(upload, &c, err));
    c.request->body = take_text(&upload->part);
    return send(c, err);
}

sm_status sm_upload_begin(sm_upload *upload, const char *address, sm_error *err)
{
    *upload = (sm_upload){.address = strdup(address)};
    return upload->address ? SM_OK : sm_fail_memory(err);
}

sm_status sm_upload_append(sm_upload *upload, const void *data, uint64_t bytes, sm_error *err)
{
    for (uint64_t done = 0; done < bytes;) {
        if (upload->part.size == SM_PART_BYTES) SM_TRY(send_part(upload, err));
        const uint64_t some = sm_min(bytes - done, SM_PART_BYTES - upload->part.size);
        sm_text_append(&upload->part, (const char *)data + done, some);
        SM_TRY(sm_text_check(&upload->part, err));
        done += some;
    }
    return SM_OK;
}

static sm_status finish(sm_upload *upload, sm_error *err)
{
    const bool in_parts = upload->id.size;
    if (in_parts && upload->part.size) SM_TRY(send_part(upload, err));
    if (in_parts) SM_TRY(sm_bucket_settle(SM_OK, err));
    if (in_parts) SM_TRY(sm_storage_check(sm_text_check(&upload->listed, err), err));
    sm_request *request = request_in(upload, in_parts ? "POST" : "PUT");
    if (request && in_parts)
        sm_text_print(&request->body, "<CompleteMultipartUpload>%s</CompleteMultipartUpload>",
                      upload->listed.data);
    else if (request)
        request->body = take_text(&upload->part);
    return send((change){.request = request}, err);
}

sm_status sm_upload_end(sm_upload *upload, sm_status status, sm_error *err)
{
    if (status == SM_OK && upload->address) status = finish(upload, err);
    if (status != SM_OK && upload->id.size) {
        sm_error ignored; /* the failure at hand is the one to tell */
        (void)sm_bucket_settle(status, &ignored);
        (void)sm_bucket_settle(send((change){.request = request_in(upload, "DELETE")}, &ignored),
                               &ignored);
    }
    sm_text_free(&upload->part);
    sm_text_free(&upload->id);
    sm_text_free(&upload->listed);
    free(upload->address);
    *upload = (sm_upload){0};
    return status;
}

sm_status sm_bucket_put_file(const char *address, const char *path, sm_error *err)
{
    sm_blob file;
    sm_upload upload;
    SM_TRY(sm_blob_open(path, &file, err));
    sm_status rc = sm_upload_begin(&upload, address, err);
    upload.mark = sm_path_mark(path);
    unsigned char block[64 * SM_KIB];
    for (uint64_t at = 0; rc == SM_OK && at < file.stat.bytes; at += sizeof block) {
        const uint64_t bytes = sm_min(sizeof block, file.stat.bytes - at);
        rc = sm_blob_read(&file, block, bytes, at, err);
        if (rc == SM_OK) rc = sm_upload_append(&upload, block, bytes, err);
    }
    sm_blob_close(&file);
    return sm_upload_end(&upload, rc, err);
}

static void name_source(sm_request *request, const char *from)
{
    const char *path = sm_address_parse(from).bucket;
    sm_text_print(&request->headers, "x-amz-copy-source:/");
    sm_url_escape(&request->headers, path, strlen(path), "/");
    sm_text_append(&request->headers, "", 1);
}

sm_status sm_bucket_copy(const char *from, const char *to, uint64_t bytes, sm_error *err)
{
    if (bytes <= COPIED_PART_BYTES) {
        sm_request *request = sm_remote_request("PUT", to);
        if (request) name_source(request, from);
        return send((change){.request = request}, err);
    }
    sm_upload upload;
    sm_status rc = sm_upload_begin(&upload, to, err);
    for (uint64_t at = 0; rc == SM_OK && at < bytes; at += COPIED_PART_BYTES) {
        change c;
        rc = next_part(&upload, &c, err);
        if (rc != SM_OK) break;
        name_source(c.request, from);
        sm_text_print(&c.request->headers,
                      "x-amz-copy-source-range:bytes=%" PRIu64 "-%" PRIu64 "%c", at,
                      sm_min(at + COPIED_PART_BYTES, bytes) - 1, 0);
        rc = send(c, err);
    }
    return sm_upload_end(&upload, rc, err);
}

sm_status sm_bucket_remove(const char *address, sm_error *err)
{
    return send((change){.request = sm_remote_request("DELETE", address)}, err);
}

sm_status sm_bucket_look(const char *address, sm_small_object *object, sm_error *err)
{
    *object = (sm_small_object){0};
    sm_request *request = sm_remote_request("GET", address);
    if (!request) return sm_fail_memory(err);
    request->bytes = sizeof object->text - 1;
    sm_remote_send(request);
    const sm_status rc = sm_remote_await(request, "read", 0, err);
    if (rc == SM_OK && request->stat.kind == SM_STORED_FILE) {
        memcpy(object->text, request->data, request->bytes);
        memcpy(object->version, request->etag[0] ? request->etag : "*",
               request->etag[0] ? sizeof object->version : 2);
    }
    sm_request_free(request);
    return sm_storage_remember(rc, err);
}

sm_status sm_bucket_swap(const char *address, const char *version, const char *text, bool *done,
                         sm_error *err)
{
    sm_request *request = sm_remote_request("PUT", address);
    if (!request) return sm_fail_memory(err);
    sm_text_print(&request->headers, "%s%s%c", *version ? "if-match:" : "if-none-match:*", version,
                  0);
    sm_text_print(&request->body, "%s", text);
    sm_remote_send(request);
    const sm_status rc = sm_remote_await(request, "write", 412, err);
    *done = rc == SM_OK && !request->failed;
    sm_request_free(request);
    return sm_storage_remember(rc, err);
}
